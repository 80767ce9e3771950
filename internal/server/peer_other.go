//go:build !linux

package server

import (
	"net"
	"os"
)

// socketOwner counts every local caller as our own user: only Linux is asked who owns a socket.
func socketOwner(net.Conn) (int, error) { return os.Geteuid(), nil }
