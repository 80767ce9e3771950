package model

import (
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"
)

// responses is the OpenAI Responses API.
type responses struct{}

func (r responses) stream(s *stream, blocks iter.Seq[block]) {
	response := r.open(s.model)
	s.send(object{"type": "response.created", "response": response})
	index := 0
	for b := range blocks {
		item := r.item(b)
		s.send(object{"type": "response.output_item.added", "output_index": index, "item": item})
		if b.kind != kindCall {
			event, field, part := "response.output_text.delta", "content", "output_text"
			if b.kind == kindThinking {
				event, field, part = "response.reasoning_summary_text.delta", "summary", "summary_text"
			}
			var whole strings.Builder
			for chunk := range s.chunks(b) {
				whole.WriteString(chunk)
				s.send(object{
					"type": event, "delta": chunk,
					"item_id": item["id"], "output_index": index, "summary_index": 0, "content_index": 0,
				})
			}
			item[field] = []object{{"type": part, "text": whole.String()}}
		}
		s.send(object{"type": "response.output_item.done", "output_index": index, "item": item})
		index++
	}
	s.send(object{"type": "response.completed", "response": r.complete(response)})
}

func (r responses) unstreamed(model string) object {
	item := r.item(block{kind: kindText})
	item["content"] = []object{{"type": "output_text", "text": "ok"}}
	response := r.complete(r.open(model))
	response["output"] = []object{item}
	return response
}

func (responses) open(model string) object {
	return object{"id": newID("resp_"), "model": model, "created_at": time.Now().Unix()}
}

func (responses) complete(response object) object {
	response["status"] = "completed"
	response["usage"] = object{"input_tokens": TokensIn, "output_tokens": TokensOut, "total_tokens": TokensIn + TokensOut}
	return response
}

// item is a block as it opens, before any text.
func (responses) item(b block) object {
	id := newID("item_")
	switch b.kind {
	case kindText:
		return object{"id": id, "type": "message", "role": "assistant", "content": []object{}}
	case kindThinking:
		return object{"id": id, "type": "reasoning", "summary": []object{}}
	}
	item := object{"id": id, "type": "function_call", "call_id": newID("call_"), "name": b.name, "arguments": string(b.input)}
	var freeform string // the input of a tool such as apply_patch
	if json.Unmarshal(b.input, &freeform) == nil {
		item["type"], item["input"] = "custom_tool_call", freeform
	}
	if namespace, name, ok := strings.Cut(b.name, "."); ok {
		item["namespace"], item["name"] = namespace, name
	}
	return item
}

// codexWindows reports the usage windows that Codex reads from any reply.
func codexWindows(h http.Header) {
	set := func(window string, percent, minutes int64) {
		h.Set("x-codex-"+window+"-used-percent", fmt.Sprint(percent))
		h.Set("x-codex-"+window+"-window-minutes", fmt.Sprint(minutes))
		h.Set("x-codex-"+window+"-reset-at", fmt.Sprint(time.Now().Unix()+minutes*60))
	}
	set("primary", 42, 5*60)
	set("secondary", 7, 7*24*60)
}
