// Package jsonrpc is one end of a JSON-RPC 2.0 conversation. It does no I/O and has no queue, so
// messages are handled in the order of their arrival, however many there are.
package jsonrpc

import (
	"encoding/json"
	"strconv"
)

// Error codes of the standard.
const (
	MethodNotFound = -32601
	InvalidParams  = -32602
)

// Error is the other end's refusal, or ours.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Message is a request or, with no ID, a notification.
type Message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
}

// Peer matches replies to our calls. It is not safe for concurrent use.
type Peer struct {
	post    func(frame any)
	lastID  int
	waiting map[string]func(json.RawMessage, *Error)
}

// NewPeer returns a Peer that sends its frames through post.
func NewPeer(post func(frame any)) *Peer {
	return &Peer{post: post, waiting: map[string]func(json.RawMessage, *Error){}}
}

type outgoing struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

func (p *Peer) send(frame outgoing) {
	frame.Version = "2.0"
	p.post(frame)
}

// Call sends a request. then, which may be nil, runs inside the Receive that gets the reply.
func (p *Peer) Call(method string, params any, then func(result json.RawMessage, err *Error)) {
	p.lastID++
	id := strconv.Itoa(p.lastID)
	if then != nil {
		p.waiting[id] = then
	}
	p.send(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

// Notify sends a notification.
func (p *Peer) Notify(method string, params any) { p.send(outgoing{Method: method, Params: params}) }

// Reply answers a request. result must not be nil.
func (p *Peer) Reply(id json.RawMessage, result any) { p.send(outgoing{ID: id, Result: result}) }

// Refuse answers a request with an error.
func (p *Peer) Refuse(id json.RawMessage, code int, message string) {
	p.send(outgoing{ID: id, Error: &Error{Code: code, Message: message}})
}

// Receive takes a frame. It hands a reply to its call, and returns a request or a notification.
// The two ends number their requests apart, so only the method tells a request from a reply.
func (p *Peer) Receive(frame []byte) (m Message, ok bool) {
	var in struct {
		Message
		Result, Error json.RawMessage
	}
	_ = json.Unmarshal(frame, &in) // a field of the wrong type stays empty
	if string(in.ID) == "null" {
		in.ID = nil
	}
	if in.Method != "" {
		return in.Message, true
	}
	if then := p.waiting[string(in.ID)]; then != nil {
		delete(p.waiting, string(in.ID))
		then(in.Result, readError(in.Error))
	}
	return Message{}, false
}

func readError(data json.RawMessage) *Error {
	if data == nil || string(data) == "null" {
		return nil
	}
	var e Error
	if _ = json.Unmarshal(data, &e); e.Message == "" {
		e.Message = string(data) // an error of any shape is still an error
	}
	return &e
}
