package jsonrpc

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

func TestRepliesFindTheirCallsAndRequestsAreNotReplies(t *testing.T) {
	var log []string
	p := NewPeer(func(frame any) {
		data, _ := json.Marshal(frame)
		log = append(log, string(data))
	})
	for _, method := range []string{"a", "b"} {
		p.Call(method, nil, func(result json.RawMessage, err *Error) {
			log = append(log, fmt.Sprintf("%s: %s %v", method, result, err))
		})
	}
	for _, frame := range []string{
		`{"id":1,"method":"ask","params":{}}`, `{"id":null,"method":"note"}`,
		`{"id":2,"error":"odd"}`, `{"id":1,"result":7,"error":null}`, `{"id":1,"result":8}`,
	} {
		if m, ok := p.Receive([]byte(frame)); ok && m.ID != nil {
			p.Refuse(m.ID, MethodNotFound, m.Method)
		} else if ok {
			p.Notify(m.Method, nil)
		}
	}
	want := []string{
		`{"jsonrpc":"2.0","id":1,"method":"a"}`, `{"jsonrpc":"2.0","id":2,"method":"b"}`,
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"ask"}}`, `{"jsonrpc":"2.0","method":"note"}`,
		`b:  "odd"`, `a: 7 <nil>`,
	}
	if !slices.Equal(log, want) {
		t.Errorf("got %q", log)
	}
}

func FuzzReceive(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{}}`))
	f.Add([]byte(`{"id":"x","method":"m","params":[1]}`))
	f.Fuzz(func(t *testing.T, frame []byte) {
		answers := 0
		p := NewPeer(func(frame any) {
			if _, err := json.Marshal(frame); err != nil {
				t.Fatal(err)
			}
		})
		p.Call("m", nil, func(json.RawMessage, *Error) { answers++ })
		for range 2 {
			if m, ok := p.Receive(frame); ok {
				p.Reply(m.ID, true)
			}
		}
		if answers > 1 {
			t.Fatal("a call was answered twice")
		}
	})
}
