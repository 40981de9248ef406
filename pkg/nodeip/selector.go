package nodeip

import (
	"bytes"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// Selector is a parsed --interface value. The zero Selector names none.
type Selector struct {
	link string
	mac  net.HardwareAddr
	id   string // of an interface or a subnet
}

var (
	cloudID = regexp.MustCompile(`^(eni|subnet)-[0-9a-z]+$`)
	// linkName is the kernel's rule for a link's name, narrowed to printable ASCII.
	linkName = regexp.MustCompile(`^[!-.0-9;-~]{1,15}$`)
)

// ParseSelector reads a link's name, a MAC, an eni-… ID or a subnet-… ID.
func ParseSelector(text string) (Selector, error) {
	text = strings.TrimSpace(text)
	if mac, err := net.ParseMAC(text); err == nil {
		return Selector{mac: mac}, nil
	}
	switch id := strings.ToLower(text); {
	case cloudID.MatchString(id):
		return Selector{id: id}, nil
	case text == "" || linkName.MatchString(text):
		return Selector{link: text}, nil
	default:
		return Selector{}, fmt.Errorf("%.64q is not a link's name, a MAC, an eni-… or a subnet-…", text)
	}
}

// String returns the canonical spelling, which is empty for the zero Selector.
func (s Selector) String() string { return s.link + s.mac.String() + s.id }

// NeedsCloud reports whether s is an ID, which only the cloud knows.
func (s Selector) NeedsCloud() bool { return s.id != "" }

func (s Selector) isZero() bool { return s.String() == "" }

func (s Selector) selects(iface Interface, links []Link) bool {
	switch {
	case s.id != "":
		return s.id == iface.ID || s.id == iface.SubnetID
	case s.mac != nil:
		return bytes.Equal(s.mac, iface.MAC)
	case s.link != "":
		return slices.ContainsFunc(links, func(l Link) bool { return l.Name == s.link && iface.isOn(l) })
	default:
		return iface.Primary
	}
}
