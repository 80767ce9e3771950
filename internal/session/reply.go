package session

import (
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

type reply struct {
	message *held[Message]
	parts   []*store.Entry
	// told is the text that the observers last heard.
	told string
}

// showItem stores an item with its whole text.
func (s *Session) showItem(open *openItem, text string) {
	if open.record != nil {
		before := open.record.Text
		open.record.value = open.item
		open.record.save(s.w)
		s.w.SetText(open.record.Entry, text)
		if more, ok := strings.CutPrefix(text, before); ok {
			s.grewBy(open, more)
		} else if open.reply != nil {
			s.rejoin(open.reply)
		}
		return
	}
	if open.item.Kind == agent.ItemText {
		open.reply = s.currentReply()
		id := open.reply.message.Num
		open.item.MessageID = &id
	}
	open.record = add(s.w, store.Record{Kind: store.KindItem, Num: s.next(store.KindItem), Key: open.step, Open: true, Text: text}, open.item)
	if r := open.reply; r != nil {
		r.parts = append(r.parts, open.record.Entry)
		s.grewBy(open, text)
	}
	if open.item.Kind == agent.ItemToolCall {
		s.addToTimeline(open.record)
	}
}

// grewBy keeps a message in step with an item of it that has grown.
func (s *Session) grewBy(open *openItem, text string) {
	switch r := open.reply; {
	case r == nil || text == "":
	case r.parts[len(r.parts)-1] == open.record.Entry:
		if len(text) == len(open.record.Text) && r.message.Text != "" {
			s.w.Append(r.message.Entry, partSeparator)
		}
		s.w.Append(r.message.Entry, text)
	default:
		s.rejoin(r)
	}
}

func (s *Session) rejoin(r *reply) {
	var texts []string
	for _, part := range r.parts {
		if part.Text != "" { // the agent took it back
			texts = append(texts, part.Text)
		}
	}
	s.w.SetText(r.message.Entry, strings.Join(texts, partSeparator))
}

func (s *Session) isLast(r *reply) bool { return r.message.Num == s.state.Next[store.KindMessage]-1 }

func (s *Session) currentReply() *reply {
	if n := len(s.replies); n > 0 && s.isLast(s.replies[n-1]) {
		return s.replies[n-1]
	}
	if r := s.reopenReply(); r != nil {
		return r
	}
	id := s.next(store.KindMessage)
	r := &reply{message: add(s.w, store.Record{Kind: store.KindMessage, Num: id, Open: true}, Message{Role: RoleAgent, Time: s.now()})}
	s.replies = append(s.replies, r)
	if task := s.lastTask; task != nil {
		task.value.ReplyID = &id
		task.save(s.w)
	}
	return r
}

// reopenReply lets text that comes just after its turn's end join the reply, not displace it.
func (s *Session) reopenReply() *reply {
	last := s.state.Next[store.KindMessage] - 1
	if s.turn != nil || s.lastTask == nil || s.lastTask.value.ReplyID == nil || *s.lastTask.value.ReplyID != last {
		return nil
	}
	record, err := s.w.At(store.KindMessage, last)
	if err != nil {
		return nil
	}
	message, err := hold[Message](s.w, record)
	if err != nil {
		return nil
	}
	s.w.Update(message.Entry, message.Data, true)
	s.replies = append(s.replies, &reply{message: message, parts: []*store.Entry{{Record: record}}, told: record.Text})
	return s.replies[len(s.replies)-1]
}

func (s *Session) finishReply(r *reply) {
	r.message.finish(s.w)
	s.tellReply(r)
}

func (s *Session) tellReply(r *reply) {
	if m := r.message; m.Text != "" && m.Text != r.told {
		r.told = m.Text
		s.tell(MessageFinished{m.Num, m.value, m.Text})
	}
}
