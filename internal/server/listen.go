package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
)

// binding is a resolved --bind.
type binding struct {
	addr netip.Addr
	// host is what a client on this machine should call the server.
	host string
}

func resolveBind(given string) (binding, error) {
	if trim(given) == "" {
		given = "localhost"
	}
	host, err := parseHost(trim(given))
	if err != nil {
		return binding{}, fmt.Errorf("--bind %q %w: give an address or name alone, such as 0.0.0.0, and the port with --port", given, err)
	}
	if host == "localhost" {
		return binding{netip.AddrFrom4([4]byte{127, 0, 0, 1}), host}, nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return binding{}, fmt.Errorf("--bind %q does not resolve: give an address of this machine, such as 0.0.0.0 (%w)", given, err)
	}
	b := binding{resolved.AddrPort().Addr().Unmap(), host}
	if b.addr.IsUnspecified() {
		b.host = "localhost"
	}
	return b, nil
}

// wide reports whether other machines can connect.
func (b binding) wide() bool { return !b.addr.IsLoopback() }

// open returns the listeners, which share one port.
func (b binding) open(port int) ([]*net.TCPListener, error) {
	listeners, err := b.tryOpen(port)
	// A port that the kernel found free for IPv4 may be taken for IPv6.
	for tries := 0; port == 0 && errors.Is(err, syscall.EADDRINUSE) && tries < 10; tries++ {
		listeners, err = b.tryOpen(port)
	}
	switch {
	case err == nil:
		return listeners, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %d is taken: stop the program that uses it or choose another with --port (%w)", port, syscall.EADDRINUSE)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("this user may not listen on port %d: choose one above 1023 with --port", port)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("%s is not an address of this machine: give --bind one that is, or 0.0.0.0 for all", b.addr)
	default:
		return nil, fmt.Errorf("cannot listen: check --bind and --port (%w)", err)
	}
}

func (b binding) tryOpen(port int) ([]*net.TCPListener, error) {
	network := "tcp"
	if b.addr.Is4() {
		network = "tcp4" // or 0.0.0.0 would open every IPv6 address too
	}
	first, err := net.ListenTCP(network, net.TCPAddrFromAddrPort(netip.AddrPortFrom(b.addr, uint16(port))))
	if err != nil {
		return nil, err
	}
	listeners := []*net.TCPListener{first}
	if b.host != "localhost" || !b.addr.Is4() {
		return listeners, nil
	}
	// Many clients try ::1 first for "localhost". Holding it serves those that try nothing else,
	// and keeps another program from collecting their requests and tokens there.
	second, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback, Port: portOf(first)})
	if errors.Is(err, syscall.EADDRINUSE) {
		_ = first.Close()
		return nil, err
	}
	if err != nil {
		return listeners, nil // no IPv6 here
	}
	return append(listeners, second), nil
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }
