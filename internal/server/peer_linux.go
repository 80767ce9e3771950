package server

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var errNoSocket = errors.New("no process here holds the other end of the connection")

// socketOwner finds the client's socket in the kernel's tables.
func socketOwner(c net.Conn) (int, error) {
	client, server := ends(c)
	uid, err := ownerFromNetlink(client, server)
	if err != nil && !errors.Is(err, errNoSocket) {
		// Sandboxes and small kernels lack sock_diag. The text tables are slower but always there.
		uid, err = ownerFromProc(client, server)
	}
	// After a reset the addresses are free again, and what we found may be someone else's socket.
	if err == nil && !connected(c.(syscall.Conn)) {
		err = errNoSocket
	}
	return uid, err
}

func connected(c syscall.Conn) (ok bool) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, err := unix.Getpeername(int(fd))
			ok = err == nil
		})
	}
	return ok
}

// These mirror inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg in linux/inet_diag.h.
type (
	diagID struct {
		SrcPort, DstPort [2]byte
		Src, Dst         [16]byte
		Interface        uint32
		Cookie           [2]uint32
	}
	diagRequest struct {
		Header           unix.NlMsghdr
		Family, Protocol uint8
		_                [2]uint8
		States           uint32
		ID               diagID
	}
	diagReply struct {
		Header     unix.NlMsghdr
		_          [4]uint8
		ID         diagID
		_          [3]uint32
		UID, Inode uint32
	}
)

// ownerFromNetlink asks for the one socket, so its cost does not grow with the number of others.
func ownerFromNetlink(client, server netip.AddrPort) (int, error) {
	const all = ^uint32(0)
	req := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: all, ID: diagID{Cookie: [2]uint32{all, all}}}
	req.Header = unix.NlMsghdr{Len: uint32(binary.Size(req)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if client.Addr().Is4() {
		req.Family = unix.AF_INET // also finds an IPv6 socket with a mapped address
	}
	binary.BigEndian.PutUint16(req.ID.SrcPort[:], client.Port())
	binary.BigEndian.PutUint16(req.ID.DstPort[:], server.Port())
	copy(req.ID.Src[:], client.Addr().AsSlice())
	copy(req.ID.Dst[:], server.Addr().AsSlice())

	var reply diagReply
	if err := askKernel(&req, &reply); err != nil {
		return 0, err
	}
	if reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		// The kernel says ENOENT both for a missing socket and for missing support.
		return 0, errors.New("sock_diag gave no socket")
	}
	// A closed socket has no inode and may show as root's. For one that is gone altogether, the
	// kernel offers whatever listens on its port.
	if reply.Inode == 0 || reply.ID.DstPort != req.ID.DstPort {
		return 0, errNoSocket
	}
	return int(reply.UID), nil
}

func askKernel(req *diagRequest, reply *diagReply) error {
	// The reply is queued before the send returns, so nothing here waits.
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	buf, err := binary.Append(make([]byte, 0, 512), binary.NativeEndian, req)
	if err != nil {
		return err
	}
	if err := unix.Sendto(fd, buf, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	n, err := unix.Read(fd, buf[:cap(buf)])
	if err != nil {
		return err
	}
	_, err = binary.Decode(buf[:n], binary.NativeEndian, reply)
	return err
}

// The columns of /proc/net/tcp.
const uidColumn, inodeColumn = 7, 9

func ownerFromProc(client, server netip.AddrPort) (int, error) {
	return searchProc(client, server, uidColumn)
}

func socketInode(client, server netip.AddrPort) (int, error) {
	return searchProc(client, server, inodeColumn)
}

func searchProc(client, server netip.AddrPort, column int) (int, error) {
	if client.Addr().Is4() {
		if found, err := searchFile("/proc/net/tcp", client, server, column); !errors.Is(err, errNoSocket) {
			return found, err
		}
	}
	as6 := func(a netip.AddrPort) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr().As16()), a.Port())
	}
	return searchFile("/proc/net/tcp6", as6(client), as6(server), column)
}

func searchFile(name string, client, server netip.AddrPort, column int) (int, error) {
	f, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	return searchTable(f, client, server, column)
}

func searchTable(table io.Reader, client, server netip.AddrPort, column int) (int, error) {
	want := ": " + tableAddr(client) + " " + tableAddr(server) + " "
	rows := bufio.NewScanner(table)
	for rows.Scan() {
		if !strings.Contains(rows.Text(), want) {
			continue
		}
		if row := strings.Fields(rows.Text()); len(row) > inodeColumn && row[inodeColumn] != "0" {
			return strconv.Atoi(row[column])
		}
	}
	if err := rows.Err(); err != nil {
		return 0, err
	}
	return 0, errNoSocket
}

// tableAddr spells an address as /proc does: 32-bit words in the machine's byte order.
func tableAddr(a netip.AddrPort) string {
	var text []byte
	for raw := a.Addr().AsSlice(); len(raw) > 0; raw = raw[4:] {
		text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(raw))
	}
	return fmt.Sprintf("%s:%04X", text, a.Port())
}
