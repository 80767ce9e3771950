package model

import (
	"fmt"
	"iter"
	"net/http"
	"time"
)

// anthropic is the Anthropic Messages API.
type anthropic struct{}

func (a anthropic) stream(s *stream, blocks iter.Seq[block]) {
	anthropicWindows(s.w.Header(), 0.25, time.Now().Add(time.Hour))
	s.send(object{"type": "message_start", "message": a.message(s.model, []object{}, 1)})
	index, stop := 0, "end_turn"
	start := func(content object) {
		s.send(object{"type": "content_block_start", "index": index, "content_block": content})
	}
	delta := func(kind, field, value string) {
		s.send(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: value}})
	}
	for b := range blocks {
		switch b.kind {
		case kindCall:
			stop = "tool_use"
			start(object{"type": "tool_use", "id": newID("toolu_"), "name": b.name, "input": object{}})
			delta("input_json_delta", "partial_json", string(b.input))
		case kindThinking:
			start(object{"type": "thinking", "thinking": "", "signature": ""})
			delta("thinking_delta", "thinking", b.text)
			delta("signature_delta", "signature", "c2ln")
		default:
			start(object{"type": "text", "text": ""})
			for chunk := range s.chunks(b) {
				delta("text_delta", "text", chunk)
			}
		}
		s.send(object{"type": "content_block_stop", "index": index})
		index++
	}
	s.send(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": TokensOut}})
	s.send(object{"type": "message_stop"})
}

func (a anthropic) unstreamed(model string) object {
	message := a.message(model, []object{{"type": "text", "text": "ok"}}, TokensOut)
	message["stop_reason"] = "end_turn"
	return message
}

func (anthropic) message(model string, content []object, tokensOut int) object {
	return object{
		"id": newID("msg_"), "type": "message", "role": "assistant", "model": model, "content": content,
		"usage": object{"input_tokens": TokensIn, "output_tokens": tokensOut},
	}
}

// anthropicWindows reports a subscription's 5-hour and weekly usage.
func anthropicWindows(h http.Header, used float64, reset time.Time) {
	status := "allowed"
	if used >= 1 {
		status = "rejected"
	}
	for name, value := range (object{
		"status": status, "representative-claim": "five_hour", "reset": reset.Unix(),
		"5h-utilization": used, "5h-reset": reset.Unix(),
		"7d-utilization": 0.1, "7d-reset": reset.Add(24 * time.Hour).Unix(),
	}) {
		h.Set("anthropic-ratelimit-unified-"+name, fmt.Sprint(value))
	}
}
