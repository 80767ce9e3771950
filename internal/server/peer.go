package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
)

// An ownerLookup returns the user who holds the other end of a connection within this machine.
type ownerLookup func(net.Conn) (uid int, err error)

type peerKey struct{}

// withPeer lets the requests of a connection ask who is at its other end. The answer is looked
// up once, and only if one of them asks.
func withPeer(ctx context.Context, c net.Conn, ownerOf ownerLookup) context.Context {
	return context.WithValue(ctx, peerKey{}, sync.OnceValue(func() error {
		if client, server := ends(c); !client.Addr().IsLoopback() && client.Addr() != server.Addr() {
			return errors.New("this call comes from another machine")
		}
		uid, err := ownerOf(c)
		if err != nil {
			return fmt.Errorf("this caller's user is unknown (%w)", err)
		}
		if uid != 0 && uid != os.Geteuid() {
			return fmt.Errorf("this call comes from user %d", uid)
		}
		return nil
	}))
}

// checkPeer returns nil if the request's connection comes from our own user or root, on this machine.
func checkPeer(ctx context.Context) error {
	check, ok := ctx.Value(peerKey{}).(func() error)
	if !ok {
		return errors.New("this call has no connection")
	}
	return check()
}

// PeerSocket gives the inode of the socket that sent a request, if that is on this machine and it runs Linux.
func PeerSocket(r *http.Request) (inode int, ok bool) {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if err != nil || !isTCP {
		return 0, false
	}
	inode, err = socketInode(plainAddr(client), plainAddr(server.AddrPort()))
	return inode, err == nil
}

func ends(c net.Conn) (client, server netip.AddrPort) {
	return plainAddr(c.RemoteAddr().(*net.TCPAddr).AddrPort()), plainAddr(c.LocalAddr().(*net.TCPAddr).AddrPort())
}

func plainAddr(a netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
}
