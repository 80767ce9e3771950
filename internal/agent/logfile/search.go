package logfile

import (
	"crypto/sha256"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

const (
	// patience is how long after Expect a prompt may reach a log.
	patience = 2 * time.Minute
	// grace is how long the log that is followed may lag behind another that took the same prompt.
	grace = 2 * time.Second
	// coarseClock allows for file times that are rounded down.
	coarseClock = 2 * time.Second
	maxPending  = 8
)

// leaving matches the commands after which an agent may write another log.
var leaving = regexp.MustCompile(`^/(clear|new|reset|resume|continue|fork|branch|clone|import)(\s|$)`)

// digest stands for a prompt, whatever a terminal UI does to its white space.
type digest [sha256.Size]byte

func digestOf(prompt string) (d digest) {
	hash := sha256.New()
	for word := range strings.FieldsSeq(prompt) {
		hash.Write([]byte(word))
	}
	return digest(hash.Sum(d[:0]))
}

type expectation struct {
	prompt digest
	at     time.Time
}

// search is the state of looking for a log by the prompts that it took.
type search struct {
	// pending are the prompts typed since the log that is followed last took one.
	pending []expectation
	// typed are all the prompts of this run.
	typed map[digest]bool
	// leaving: a command that leaves the conversation has been typed since.
	leaving    bool
	candidates map[string]*candidate
	near, far  Pace
}

// A candidate is a log that has grown since a pending prompt was typed.
type candidate struct {
	reader *Reader
	take   func(proc.Frame)
	// first is when it took a pending prompt for the first time, and typed when the last of those was typed.
	first, typed time.Time
	// foreign: during this run it took a prompt that we never typed.
	foreign bool
}

func (s *search) expect(prompt string, at time.Time) {
	if leaving.MatchString(prompt) {
		s.leaving = true
		return
	}
	if s.typed == nil {
		s.typed = map[digest]bool{}
	}
	e := expectation{digestOf(prompt), at}
	s.pending, s.typed[e.prompt], s.near, s.far = append(s.pending[max(0, len(s.pending)-maxPending):], e), true, Pace{}, Pace{}
}

func (s *search) met() { s.pending, s.leaving, s.candidates = nil, false, nil }

// lookElsewhere follows the one log that has taken a prompt which ours lacks.
func (j *Journal) lookElsewhere() {
	s := &j.search
	if len(s.pending) == 0 || j.AsOf.Sub(s.pending[len(s.pending)-1].at) > patience {
		return
	}
	s.near.Do(nearRest, func() { j.gather(false) })
	if s.leaving || j.AsOf.Sub(s.pending[0].at) > nearRest {
		s.far.Do(farRest, func() { j.gather(true) })
	}
	id, path := j.choose()
	if id == "" {
		return
	}
	// Ours may have taken the prompt while we looked.
	if j.readLog(); len(s.pending) > 0 {
		// The turns of earlier prompts are over, and must not be taken for this one's.
		s.pending, s.candidates = s.pending[len(s.pending)-1:], nil
		j.follow(id, path, s.pending[0].at)
		j.readLog()
	}
}

// choose returns the log that took the latest prompt, or none if two did.
func (j *Journal) choose() (id, path string) {
	var best time.Time
	rivals := map[string]string{} // paths, by ID
	for path, c := range j.search.candidates {
		if c.reader.Read(c.take); c.first.IsZero() || c.typed.Before(best) {
			continue
		}
		claim := j.source.Claim(j, path)
		likely := j.ID == "" || j.search.leaving || claim.Ours || claim.ID == j.ID
		if claim.ID == "" || !likely && (claim.Taken || c.foreign || j.AsOf.Sub(c.first) < grace) {
			continue
		}
		if c.typed.After(best) {
			best = c.typed
			clear(rivals)
		}
		id, rivals[claim.ID] = claim.ID, path
	}
	if len(rivals) != 1 {
		return "", ""
	}
	return id, rivals[id]
}

func (j *Journal) gather(all bool) {
	s := &j.search
	since := s.pending[0].at.Add(-coarseClock)
	if s.candidates == nil {
		s.candidates = map[string]*candidate{}
	}
	for _, dir := range j.source.Dirs(j, all) {
		for _, path := range Logs(dir, "") {
			if path == j.path || s.candidates[path] != nil {
				continue
			}
			if info, err := os.Stat(path); err == nil && info.ModTime().After(since) {
				s.candidates[path] = j.newCandidate(path)
			}
		}
	}
}

func (j *Journal) newCandidate(path string) *candidate {
	c := &candidate{reader: newReaderSince(path, j.Began)}
	var data []byte
	parser := j.source.NewParser(func(event agent.Event) {
		if prompted, ok := event.(agent.Prompted); ok {
			if at := Stamp(data); !at.Before(j.Began) {
				c.took(&j.search, digestOf(prompted.Text), at)
			}
		}
	})
	c.take = func(line proc.Frame) {
		data = line.Data
		parser.Line(line)
		data = nil
	}
	return c
}

func (c *candidate) took(s *search, prompt digest, at time.Time) {
	c.foreign = c.foreign || !s.typed[prompt]
	for _, e := range slices.Backward(s.pending) {
		if e.prompt == prompt && !at.Before(e.at) && at.Sub(e.at) < patience {
			if c.typed = e.at; c.first.IsZero() {
				c.first = at
			}
			return
		}
	}
}
