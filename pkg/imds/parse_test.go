package imds

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// FuzzBodies gives one body to every parser. What they accept must be fit for a Node and a terminal.
func FuzzBodies(f *testing.F) {
	for _, body := range []string{
		"", "\n", "i-0123456789abcdef0", "Warmed:Stopped", "7", "-1", "host.first.example second.example",
		"10.0.1.4\n10.0.1.8\n", "2001:db8::4\r\n", "fe80::1%eth0", "::ffff:10.0.1.4", "02:00:00:00:00:01/\n02:00:00:00:00:02/",
		`{"action": "terminate", "time": "2030-01-02T03:04:05Z"}`, `{"action": "\u001b[2J"}`, `{"noticeTime": "2030-01-02T03:02:05Z"}`,
		`[{"Code": "instance-stop", "State": "active", "NotBefore": "21 Jan 2030 09:00:43 GMT"}]`,
		"null", "[]", "<html><title>404</title></html>",
	} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		name, _ := parseName(body)
		hostname, _ := parseHostname(body)
		texts := []string{name, hostname}
		if notice, err := parseSpotInterruption(body); notice != nil {
			if err != nil || notice.Action == "" {
				t.Errorf("got %+v, %v", notice, err)
			}
			texts = append(texts, notice.Action)
		}
		events, _ := parseScheduledEvents(body)
		for _, e := range events {
			texts = append(texts, e.Code)
		}
		for _, text := range texts {
			if len(text) > 255 || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
				t.Errorf("accepted %q", text)
			}
		}
		addrs, err := parseAddrs(body)
		if err == nil && len(addrs) != len(strings.Fields(body)) {
			t.Errorf("dropped an entry: %v", addrs)
		}
		if slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !a.IsValid() || a.Is4In6() || a.Zone() != "" }) {
			t.Errorf("accepted %v", addrs)
		}
		if macs, err := parseMACs(body); err == nil && (len(macs) != len(strings.Fields(body)) || len(macs) > maxENIs) {
			t.Errorf("got %v", macs)
		}
		if n, _ := parseNumber(body); n < 0 {
			t.Errorf("got %d", n)
		}
		if notice, err := parseNotice[Rebalance](body); notice != nil && err != nil {
			t.Errorf("got %+v, %v", notice, err)
		}
	})
}
