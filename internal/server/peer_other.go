//go:build !linux

package server

import (
	"errors"
	"net"
	"net/netip"
	"os"
)

// socketOwner counts every local caller as our own user: only Linux is asked who owns a socket.
func socketOwner(net.Conn) (int, error) { return os.Geteuid(), nil }

func socketInode(_, _ netip.AddrPort) (int, error) { return 0, errors.ErrUnsupported }
