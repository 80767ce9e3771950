package hub

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/agentapi/agentapi/internal/fleet"
)

// A broker is the NATS server inside a hub.
type broker struct {
	*server.Server
	password string
	lock     *os.File
	// failed gets what stops it from serving.
	failed chan error
}

const brokerUser = "hub"

func startBroker(config fleet.HubConfig) (_ *broker, err error) {
	b := &broker{password: rand.Text(), failed: make(chan error, 1)}
	if b.lock, err = lockDirectory(config.Dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			b.stop()
		}
	}()
	text, err := natsConfig(brokerUser, b.password)
	options := &server.Options{}
	if err == nil {
		err = options.ProcessConfigString(text)
	}
	if err != nil {
		return nil, err
	}
	options.Host, options.Port, options.NoSigs = config.Bind, config.Port, true
	options.JetStream, options.StoreDir, options.SyncAlways = true, config.Dir, true
	if config.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if config.Certificate != nil {
		options.TLSConfig, options.TLSTimeout = &tls.Config{Certificates: []tls.Certificate{*config.Certificate}, MinVersion: tls.VersionTLS12}, 10
	}
	if b.Server, err = server.NewServer(options); err != nil {
		return nil, err
	}
	b.SetLogger(b, false, false)
	b.Start()
	if len(b.failed) > 0 {
		return nil, fmt.Errorf("NATS did not start (%w): check --nats-bind, --nats-port and --state-dir", <-b.failed)
	} else if !b.ReadyForConnections(time.Minute) {
		return nil, errors.New("NATS did not start within a minute")
	}
	return b, nil
}

func lockDirectory(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err == nil && syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("another hub uses %s: stop it, or name another directory with --state-dir", dir)
	}
	return lock, err
}

func (b *broker) stop() {
	if b.Server != nil {
		b.Shutdown()
		b.WaitForShutdown()
	}
	_ = b.lock.Close()
}

// address is where nodes find it. A certificate names the host better than a wide bind does.
func (b *broker) address(config fleet.HubConfig) string {
	scheme, host := "nats://", config.Bind
	if c := config.Certificate; c != nil {
		if scheme = "tls://"; len(c.Leaf.DNSNames) > 0 && c.Leaf.DNSNames[0][0] != '*' {
			host = c.Leaf.DNSNames[0]
		} else if len(c.Leaf.IPAddresses) > 0 {
			host = c.Leaf.IPAddresses[0].String()
		}
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(b.Addr().(*net.TCPAddr).Port))
}

// expel drops the connections of a node.
func (b *broker) expel(name string) {
	found, err := b.Connz(&server.ConnzOptions{Username: true, User: name, Limit: 1 << 20})
	for i := 0; err == nil && i < len(found.Conns); i++ {
		_ = b.DisconnectClientByID(found.Conns[i].Cid) // it may have left by itself
	}
}

// Fatalf and those after it are the server's log.
func (b *broker) Fatalf(format string, args ...any) {
	select {
	case b.failed <- fmt.Errorf(format, args...):
	default:
	}
}

func (*broker) Errorf(format string, args ...any) {
	slog.Debug("NATS: " + fmt.Sprintf(format, args...))
}
func (*broker) Warnf(format string, args ...any) { slog.Debug("NATS: " + fmt.Sprintf(format, args...)) }
func (*broker) Noticef(string, ...any)           {}
func (*broker) Debugf(string, ...any)            {}
func (*broker) Tracef(string, ...any)            {}
