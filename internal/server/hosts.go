package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// hostRule stops DNS rebinding, where a foreign page points its own name at this server.
type hostRule struct {
	names []string
	// relaxed is set for a wide bind with no list, whose callers cannot use a loopback name.
	// They may use any IP address, or one of the machine's names.
	relaxed bool
	machine []string
}

func newHostRule(list []string, bind binding) (hostRule, error) {
	list = entries(list)
	rule := hostRule{
		names:   []string{"localhost", "127.0.0.1", "::1", bind.host},
		relaxed: bind.wide() && len(list) == 0,
	}
	for _, given := range list {
		name, err := parseHost(given)
		if given == "*" {
			name = given
		} else if err != nil {
			return rule, fmt.Errorf("--allowed-hosts %q %w: give a name or address alone, such as example.com, or * for any", given, err)
		}
		rule.names = append(rule.names, name)
	}
	if rule.relaxed {
		if machine, err := os.Hostname(); err == nil {
			machine = canonicalHost(machine)
			short, _, _ := strings.Cut(machine, ".")
			rule.machine = []string{machine, short, short + ".local"}
		}
	}
	return rule, nil
}

// judge says whether to serve a Host header, and whether a rebinding page could still be behind
// it. Such a page can neither use an IP address nor know a secret, but whoever answers name
// queries on the local network can lend it the machine's name.
func (h hostRule) judge(header string, knowsSecret bool) (allowed, doubtful bool) {
	name := canonicalHost((&url.URL{Host: header}).Hostname())
	if slices.Contains(h.names, name) || slices.Contains(h.names, "*") {
		return true, false
	}
	if _, err := netip.ParseAddr(name); err == nil || knowsSecret {
		return h.relaxed, false
	}
	return slices.Contains(h.machine, name), true
}

// canonicalHost gives one spelling to each name or address.
func canonicalHost(host string) string {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// parseHost takes a name or address from a flag. Its errors continue a sentence about the value.
func parseHost(given string) (string, error) {
	host := canonicalHost(given)
	if _, err := netip.ParseAddr(host); err == nil {
		return host, nil
	}
	if strings.Contains(host, "://") {
		return "", errors.New("has a scheme")
	}
	if _, _, err := net.SplitHostPort(host); err == nil {
		return "", errors.New("has a port")
	}
	if host == "" || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", errors.New("is not a host name or an IP address")
	}
	return host, nil
}
