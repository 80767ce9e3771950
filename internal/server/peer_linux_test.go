package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// connectAs opens a socket of the address's own family that belongs to uid.
func connectAs(t testing.TB, uid int, address string, port int) *net.TCPConn {
	addr := netip.MustParseAddr(address)
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: addr.As16(), Port: port})
	if addr.Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: addr.As4(), Port: port}
	}
	// A socket belongs to the file system user of the thread that made it.
	runtime.LockOSThread()
	before := must(unix.SetfsuidRetUid(uid))
	fd := must(unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	must(unix.SetfsuidRetUid(before))
	runtime.UnlockOSThread()

	f := os.NewFile(uintptr(fd), "client")
	defer func() { _ = f.Close() }()
	var stat unix.Stat_t
	if err := errors.Join(unix.Fstat(fd, &stat), unix.Connect(fd, to)); err != nil {
		t.Fatal(err)
	}
	if int(stat.Uid) != uid {
		t.Skip("only root can make another user's socket")
	}
	c := must(net.FileConn(f)).(*net.TCPConn)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func connectedPair(t testing.TB, uid int, bind, address string) (client *net.TCPConn, accepted net.Conn) {
	l := listen(t, Config{Bind: bind}).listeners[0]
	client = connectAs(t, uid, address, portOf(l))
	accepted = must(l.Accept())
	t.Cleanup(func() { _ = accepted.Close() })
	return client, accepted
}

var lookups = map[string]ownerLookup{
	"combined": socketOwner,
	"netlink":  func(c net.Conn) (int, error) { return ownerFromNetlink(ends(c)) },
	"proc":     func(c net.Conn) (int, error) { return ownerFromProc(ends(c)) },
}

func needLookup(t testing.TB, name string) {
	_, accepted := connectedPair(t, us.uid, "127.0.0.1", "127.0.0.1")
	if _, err := lookups[name](accepted); name == "netlink" && err != nil && !errors.Is(err, errNoSocket) {
		t.Skipf("this kernel has no sock_diag: %v", err)
	}
}

func TestSocketOwner(t *testing.T) {
	for name, ownerOf := range lookups {
		for _, route := range [][2]string{
			{"127.0.0.1", "127.0.0.1"}, {"127.0.0.2", "127.0.0.2"}, {"::1", "::1"},
			{"127.0.0.1", "::ffff:127.0.0.1"}, {"::", "127.0.0.1"}, {"::", "::ffff:127.0.0.1"},
		} {
			for _, uid := range []int{us.uid, otherUser.uid} {
				t.Run(fmt.Sprint(name, route, uid), func(t *testing.T) {
					needLookup(t, name)
					if strings.Contains(route[0]+route[1], ":") {
						needIPv6(t)
					}
					client, accepted := connectedPair(t, uid, route[0], route[1])
					if got, err := ownerOf(accepted); got != uid || err != nil {
						t.Errorf("open: %d, %v", got, err)
					}
					_ = client.CloseWrite() // as nc does, while it waits for the reply
					must(io.ReadAll(accepted))
					if got, err := ownerOf(accepted); got != uid || err != nil {
						t.Errorf("half closed: %d, %v", got, err)
					}
				})
			}
		}
	}
}

func TestClosedSocketHasNoOwner(t *testing.T) {
	for name, ownerOf := range lookups {
		for _, how := range []string{"closed", "reset", "reset, and its port now listens"} {
			t.Run(name+" "+how, func(t *testing.T) {
				needLookup(t, name)
				client, accepted := connectedPair(t, us.uid, "127.0.0.1", "127.0.0.1")
				if how != "closed" {
					_ = client.SetLinger(0)
				}
				_ = client.Close()
				_, _ = io.ReadAll(accepted)
				if strings.HasSuffix(how, "listens") {
					// If another program was quicker to take the port, that serves as well.
					if l, err := net.Listen("tcp", client.LocalAddr().String()); err == nil {
						defer func() { _ = l.Close() }()
					}
				}
				if uid, err := ownerOf(accepted); err == nil {
					t.Errorf("passed as user %d", uid)
				}
				if alive := connected(accepted.(*net.TCPConn)); alive != (how == "closed") {
					t.Errorf("our end is connected: %t", alive)
				}
			})
		}
	}
}

func TestRealOtherUserIsRefused(t *testing.T) {
	s := serve(t, listen(t, Config{}), routes())
	c := connectAs(t, otherUser.uid, "127.0.0.1", s.Port())
	must(fmt.Fprint(c, "POST /message HTTP/1.0\r\nHost: localhost\r\n\r\n"))
	if got := string(must(io.ReadAll(c))); !strings.Contains(got, " 403 ") || !strings.Contains(got, fmt.Sprint("from user ", otherUser.uid)) {
		t.Errorf("got %s", got)
	}
}

func FuzzSearchTable(f *testing.F) {
	client, server := netip.MustParseAddrPort("127.0.0.1:40000"), netip.MustParseAddrPort("127.0.0.1:3284")
	pair := tableAddr(client) + " " + tableAddr(server)
	f.Add("   0: " + pair + " 01 00000000:00000000 00:00000000 00000000  1000        0 292 1\n")
	f.Add("   1: " + pair + " 06\n")
	f.Fuzz(func(t *testing.T, table string) {
		if _, err := searchTable(strings.NewReader(table), client, server, uidColumn); err == nil && !strings.Contains(table, pair) {
			t.Errorf("found an owner in %q", table)
		}
	})
}

func BenchmarkSocketOwner(b *testing.B) {
	for name, ownerOf := range lookups {
		b.Run(name, func(b *testing.B) {
			needLookup(b, name)
			_, accepted := connectedPair(b, us.uid, "127.0.0.1", "127.0.0.1")
			for b.Loop() {
				must(ownerOf(accepted))
			}
		})
	}
}
