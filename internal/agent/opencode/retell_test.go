package opencode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

// stored reads a message from each line: its JSON, then that of its parts, with tabs between them.
func stored(lines string) (messages []storedMessage) {
	for line := range strings.Lines(lines) {
		fields := strings.Split(line, "\t")
		m := storedMessage{info: agent.Decode[info]([]byte(fields[0]))}
		for _, field := range fields[1:] {
			m.parts = append(m.parts, agent.Decode[part]([]byte(field)))
		}
		messages = append(messages, m)
	}
	return messages
}

const storedTurns = `{"role":"user","time":{"created":10}}	{"type":"text","text":"first"}	{"type":"text","text":"a file","synthetic":true}
{"role":"assistant","time":{"created":11,"completed":20},"finish":"stop"}	{"type":"text","text":"one"}
{"role":"user","time":{"created":15}}	{"type":"text","text":"steer"}
{"role":"assistant","time":{"created":21,"completed":22},"finish":"stop"}	{"type":"text","text":"two"}
{"role":"user","time":{"created":30}}	{"type":"text","text":"crashes"}
{"role":"assistant","time":{"created":31}}	{"type":"tool","tool":"bash","state":{"status":"running"}}
{"role":"user","time":{"created":40}}	{"type":"text","text":"stopped"}
{"role":"assistant","time":{"created":41,"completed":42},"error":{"name":"MessageAbortedError"}}
{"role":"user","time":{"created":50}}	{"type":"compaction"}
{"role":"assistant","summary":true,"time":{"created":51,"completed":52},"finish":"stop"}	{"type":"text","text":"summary"}
{"id":"msg_rewound","role":"user","time":{"created":60}}	{"type":"text","text":"rewound"}
{"role":"assistant","time":{"created":61,"completed":62},"finish":"stop"}	{"type":"text","text":"three"}`

func TestRetellsStoredTurns(t *testing.T) {
	s, messages := storedSession{created: 21, rewoundFrom: "msg_rewound"}, stored(storedTurns)
	var told []string
	for _, moment := range retell(s, messages) {
		switch e := moment.Event.(type) {
		case agent.Prompted:
			told = append(told, fmt.Sprint(e.Text, " steer=", e.Steer))
		case agent.Item:
			told = append(told, strings.TrimSpace(string(e.Kind)+" "+e.Text))
		case agent.TurnEnded:
			told = append(told, fmt.Sprint("end ", e.Bookmark, " cancelled=", e.Cancelled))
		}
	}
	equal(t, "the conversation", told, []string{
		"first steer=false", "text one", "usage", "steer steer=true", "text two", "usage", "end 21 cancelled=false",
		"crashes steer=false", "tool_call",
		"stopped steer=false", "system Context compacted", "end 51 cancelled=true",
	})
	equal(t, "prompts", outline(s, messages).Prompts, 4)
	equal(t, "calls since the fork, with the compaction's and the rewound one", len(ownCalls(s, messages)), 3)
}

func FuzzRetell(f *testing.F) {
	f.Add(storedTurns)
	f.Fuzz(func(t *testing.T, lines string) {
		s, messages, prompts := storedSession{rewoundFrom: "msg_rewound"}, stored(lines), 0
		for _, moment := range retell(s, messages) {
			if _, ok := moment.Event.(agent.Prompted); ok {
				prompts++
			}
		}
		equal(t, "prompts", prompts, outline(s, messages).Prompts)
	})
}
