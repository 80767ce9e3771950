package model

import (
	"iter"
	"time"
)

// chat is the OpenAI Chat Completions API.
type chat struct{}

func (chat) stream(s *stream, blocks iter.Seq[block]) {
	id, created, stop := newID("chatcmpl-"), time.Now().Unix(), "stop"
	event := func(choice object) object {
		choice["index"] = 0
		return object{"id": id, "object": "chat.completion.chunk", "created": created, "model": s.model, "choices": []object{choice}}
	}
	delta := func(field string, value any) {
		s.send(event(object{"delta": object{"role": "assistant", field: value}}))
	}
	for b := range blocks {
		switch b.kind {
		case kindCall:
			stop = "tool_calls"
			function := object{"name": b.name, "arguments": string(b.input)}
			delta("tool_calls", []object{{"index": 0, "id": newID("call_"), "type": "function", "function": function}})
		case kindThinking:
			delta("reasoning_content", b.text)
		default:
			for chunk := range s.chunks(b) {
				delta("content", chunk)
			}
		}
	}
	last := event(object{"delta": object{}, "finish_reason": stop})
	last["usage"] = object{"prompt_tokens": TokensIn, "completion_tokens": TokensOut, "total_tokens": TokensIn + TokensOut}
	s.send(last)
	s.write("data: [DONE]\n\n")
}

func (chat) unstreamed(string) object {
	return object{"choices": []object{{"index": 0, "message": object{"role": "assistant", "content": "ok"}, "finish_reason": "stop"}}}
}
