package awssim

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/pires/go-proxyproto"
)

// startChecks starts the health checks that are due. Each target has one at a time.
func (d *dataPlane) startChecks(ctx context.Context) {
	w, done := d.sim.read()
	defer done()
	for _, g := range w.targetGroups {
		for t, r := range g.targets {
			h := r.health
			if h.checking || time.Now().Before(h.nextCheck) {
				continue
			}
			if state, _ := w.unchecked(g, t); state != "" {
				continue
			}
			h.checking, h.nextCheck = true, time.Now().Add(w.interval(g.HealthCheck))
			source := w.loadBalancers[g.LoadBalancer].Address(g.Family)
			p, blocked := w.healthProbe(g, t)
			d.wg.Go(func() {
				passed := blocked == nil && d.check(ctx, source, p) == nil
				w, done := d.sim.read()
				defer done()
				h.checking = false
				w.record(h, *p.HealthCheck, passed)
			})
		}
	}
}

func (d *dataPlane) check(ctx context.Context, source netip.Addr, p Probe) error {
	check := p.HealthCheck
	ctx, cancel := context.WithTimeout(ctx, time.Duration(check.TimeoutSeconds)*time.Second)
	defer cancel()
	conn, err := d.Dial(ctx, source, p.To)
	if err != nil {
		return err
	}
	defer closeWith(ctx, conn)()
	if p.ProxyProtocol {
		header := proxyproto.Header{Version: 2, Command: proxyproto.LOCAL, TransportProtocol: proxyproto.UNSPEC}
		if _, err := header.WriteTo(conn); err != nil {
			return err
		}
	}
	switch check.Protocol {
	case types.ProtocolEnumHttp:
	case types.ProtocolEnumHttps:
		conn = tls.Client(conn, d.tls)
	default:
		return nil
	}
	const request = "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\nUser-Agent: ELB-HealthChecker/2.0\r\n\r\n"
	if _, err := fmt.Fprintf(conn, request, check.Path, p.To); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	status := strconv.Itoa(resp.StatusCode)
	for codes := range strings.SplitSeq(check.Codes, ",") {
		if codes[:3] <= status && status <= codes[len(codes)-3:] { // "200" or "200-399"
			return nil
		}
	}
	return fmt.Errorf("status %s", status)
}

// selfSigned stands in for every listener's certificate. Like a real load
// balancer, the data plane does not verify its targets.
func selfSigned() *tls.Config {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return &tls.Config{
		Certificates:       []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		InsecureSkipVerify: true, //nolint:gosec // as said above
	}
}
