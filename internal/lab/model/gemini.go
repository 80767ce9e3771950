package model

import "iter"

// gemini is Google's generateContent API.
type gemini struct{}

func (g gemini) stream(s *stream, blocks iter.Seq[block]) {
	part := func(p object) {
		s.send(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{p}}}}})
	}
	for b := range blocks {
		switch b.kind {
		case kindCall:
			part(object{"functionCall": object{"name": b.name, "args": b.input}})
		case kindThinking:
			part(object{"text": b.text, "thought": true})
		default:
			for chunk := range s.chunks(b) {
				part(object{"text": chunk})
			}
		}
	}
	last := g.finish([]object{})
	last["usageMetadata"] = object{"promptTokenCount": TokensIn, "candidatesTokenCount": TokensOut}
	s.send(last)
}

// Gemini CLI's side jobs ask for JSON.
func (g gemini) unstreamed(string) object { return g.finish([]object{{"text": "{}"}}) }

func (gemini) finish(parts []object) object {
	return object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}}
}
