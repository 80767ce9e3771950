package fleet

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// HubConfig says which NATS a hub uses.
type HubConfig struct {
	// URL names the servers of a cluster, with the hub's user and password. CA is the file of the
	// authority that their certificates are checked against, if it is not the system's.
	URL, CA string
	// Replicas is how many copies a new fleet keeps, or 0 for three in a cluster.
	Replicas int

	// With no URL the hub runs a server of its own, which keeps its data in Dir.
	Dir, Bind   string
	Port        int
	Certificate *tls.Certificate
}

// Loopback says whether a host is surely this machine.
func Loopback(host string) bool {
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Servers reads a list of URLs split by commas. Its error never quotes one, which may hold a password.
func Servers(list string) (servers []*url.URL, err error) {
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" {
			return nil, errors.New("it must be the address of NATS, such as tls://hub.example.com:4222, not that of the hub's API")
		}
		servers = append(servers, u)
	}
	if len(servers) == 0 {
		return nil, errors.New("it names no server")
	}
	return servers, nil
}

// Connect reaches NATS, and does so again for ever. Off loopback it insists on TLS.
func Connect(list, ca string, more ...nats.Option) (*nats.Conn, error) {
	servers, err := Servers(list)
	if err != nil {
		return nil, err
	}
	var addresses []string
	secure := ca != ""
	for _, u := range servers {
		addresses, secure = append(addresses, u.String()), secure || u.Scheme == "tls" || !Loopback(u.Hostname())
	}
	options := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond), nats.ReconnectJitter(500*time.Millisecond, 2*time.Second),
		nats.Timeout(10 * time.Second), nats.PingInterval(2 * Beat), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectBufSize(-1), // what was to be said during an outage is stale after it
	}
	switch {
	case ca != "":
		options = append(options, nats.RootCAs(ca))
	case secure:
		options = append(options, nats.Secure())
	default:
		options = append(options, nats.SetCustomDialer(loopbackOnly{}))
	}
	return nats.Connect(strings.Join(addresses, ","), append(options, more...)...)
}

// loopbackOnly keeps a connection with no TLS from following a server's hint to another machine.
type loopbackOnly struct{}

func (loopbackOnly) Dial(network, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); !Loopback(host) {
		return nil, fmt.Errorf("%s is not on loopback, and so needs TLS", address)
	}
	return net.DialTimeout(network, address, Beat)
}
