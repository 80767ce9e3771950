package a2a

import (
	"crypto/sha256"
	"sync"
)

// pins remember what recent messages were tied to when they first came.
type pins struct {
	mu            sync.Mutex
	recent, older map[[sha256.Size]byte]string
}

const keptPins = 4096

// pin gives a message's first ID. An empty one is not kept.
func (p *pins) pin(message, id string) (first string, repeated bool) {
	key := sha256.Sum256([]byte(message))
	p.mu.Lock()
	defer p.mu.Unlock()
	if first, repeated = p.recent[key]; !repeated {
		first, repeated = p.older[key]
	}
	if repeated || id == "" {
		return first, repeated
	}
	if p.recent == nil || len(p.recent) == keptPins {
		p.older, p.recent = p.recent, map[[sha256.Size]byte]string{}
	}
	p.recent[key] = id
	return id, false
}
