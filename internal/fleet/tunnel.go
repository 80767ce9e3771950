package fleet

import (
	"encoding/binary"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A frame is a kind, the number of data frames sent before it, the number of the peer's that have
// been taken, and its data.
const (
	frameData  = 'd'
	frameNews  = 'n' // no more than the two numbers
	frameEnd   = 'e'
	frameReset = 'r'

	headSize = 1 + 8 + 8
	maxData  = 32 << 10
	// window is how many frames may wait for a slow reader, which then slows the writer.
	window = 32
)

// A Tunnel carries connections over NATS, each on a pair of subjects that differ in up and down.
// NATS may lose a message, so a connection that finds a gap breaks.
type Tunnel struct {
	// Publish sends a frame. NATS tells the subject reply if nobody listens.
	Publish func(subject, reply string, frame []byte) error
	// Accept, if set, is given each connection that the peer opens. It must not block.
	Accept func(net.Conn)

	mu    sync.Mutex
	links map[string]*link
}

type link struct {
	tunnel *Tunnel
	// It listens on inbox and speaks on outbox.
	inbox, outbox string
	pipe          net.Conn
	arrived       chan []byte
	watchdog      *time.Timer

	mu   sync.Mutex
	room sync.Cond
	// The peer has taken acked of the frames sent. We have got and taken so many of its, and told it of some.
	sent, acked, got, taken, told uint64
	heard                         time.Time
	over                          bool
}

func opposite(subject string) string {
	parts := strings.SplitN(subject, ".", 4)
	if parts[2] == "up" {
		return Down(parts[1], parts[3])
	}
	return Up(parts[1], parts[3])
}

// Open begins a connection whose frames will come on a subject. The peer hears of it at the first write.
func (t *Tunnel) Open(inbox string) net.Conn {
	near, far := net.Pipe()
	l := &link{tunnel: t, inbox: inbox, outbox: opposite(inbox), pipe: near, arrived: make(chan []byte, window), heard: time.Now()}
	l.room.L = &l.mu
	l.mu.Lock()
	l.watchdog = time.AfterFunc(Beat, l.check)
	l.mu.Unlock()
	t.mu.Lock()
	if t.links == nil {
		t.links = map[string]*link{}
	}
	t.links[inbox] = l
	t.mu.Unlock()
	go l.send()
	go l.deliver()
	return far
}

func (t *Tunnel) link(inbox string) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.links[inbox]
}

// Receive takes the frames of a subscription, in order. It never blocks.
func (t *Tunnel) Receive(m *nats.Msg) {
	kind, sent, taken := byte(frameReset), uint64(0), uint64(0) // "no responders" has no data
	if len(m.Data) >= headSize && len(m.Data) <= headSize+maxData {
		kind, sent, taken = m.Data[0], binary.BigEndian.Uint64(m.Data[1:]), binary.BigEndian.Uint64(m.Data[9:])
	}
	l := t.link(m.Subject)
	if l == nil && kind == frameData && sent == 0 && t.Accept != nil {
		conn := t.Open(m.Subject)
		l = t.link(m.Subject)
		t.Accept(conn)
	}
	if l == nil {
		if kind == frameData || kind == frameNews {
			_ = t.Publish(opposite(m.Subject), "", []byte{frameReset}) // or else the peer's watchdog ends it
		}
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.heard = time.Now(); {
	case l.over:
	case kind == frameReset || sent != l.got || taken > l.sent || kind == frameData && l.got-l.taken >= window:
		l.abort()
	case kind == frameEnd:
		l.end()
	default:
		if l.acked = taken; kind == frameData {
			l.got++
			l.arrived <- m.Data[headSize:]
		}
		l.room.Signal()
	}
}

// Break ends the connections whose subjects start with a prefix.
func (t *Tunnel) Break(prefix string) {
	var broken []*link
	t.mu.Lock()
	for inbox, l := range t.links {
		if strings.HasPrefix(inbox, prefix) {
			broken = append(broken, l)
		}
	}
	t.mu.Unlock()
	for _, l := range broken {
		l.mu.Lock()
		l.abort()
		l.mu.Unlock()
	}
}

// say, end and abort need the lock.
func (l *link) say(kind byte, data []byte) {
	frame := append(make([]byte, 0, headSize+len(data)), kind)
	frame = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(frame, l.sent), l.taken)
	if l.told = l.taken; !l.over && l.tunnel.Publish(l.outbox, l.inbox, append(frame, data...)) != nil {
		l.abort()
	}
}

// end lets the reader have what has arrived.
func (l *link) end() {
	if l.over {
		return
	}
	l.over = true
	l.watchdog.Stop()
	l.room.Signal()
	close(l.arrived)
	l.tunnel.mu.Lock()
	delete(l.tunnel.links, l.inbox)
	l.tunnel.mu.Unlock()
}

func (l *link) abort() {
	l.end()
	_ = l.pipe.Close()
}

func (l *link) send() {
	buffer := make([]byte, 4<<10) // most connections are streams that say little
	for over := false; !over; {
		n, err := l.pipe.Read(buffer)
		l.mu.Lock()
		for err == nil && l.sent-l.acked >= window && !l.over {
			l.room.Wait()
		}
		if err == nil {
			l.say(frameData, buffer[:n])
			l.sent++
		} else {
			l.say(frameEnd, nil)
			l.end()
		}
		over = l.over
		l.mu.Unlock()
		if n == len(buffer) && n < maxData {
			buffer = make([]byte, maxData)
		}
	}
	// Whoever still writes learns of the end only when deliver closes, which must not wait for them to read.
	_ = l.pipe.SetWriteDeadline(time.Now().Add(Beat))
}

func (l *link) deliver() {
	for data := range l.arrived {
		_, _ = l.pipe.Write(data) // if the reader has left, send says so after the last of its own data
		l.mu.Lock()
		if l.taken++; l.taken-l.told >= window/2 {
			l.say(frameNews, nil)
		}
		l.mu.Unlock()
	}
	_ = l.pipe.Close()
}

// check finds a peer that has died, and lets the peer find that its last frame was lost.
func (l *link) check() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.heard) > Silence {
		l.abort()
	} else if l.say(frameNews, nil); !l.over {
		l.watchdog.Reset(Beat)
	}
}
