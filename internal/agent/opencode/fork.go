package opencode

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/agentapi/agentapi/internal/agent"
)

// A bookmark is the time at which a turn's last message was made. A copy of a message gets a new ID,
// but keeps that time.
func bookmark(created int64) string {
	if created == 0 {
		return ""
	}
	return strconv.FormatInt(created, 10)
}

// copySession forks the session to resume. OpenCode leaves the source's rules behind.
func (t *translator) copySession(done func(error)) {
	source := "/session/" + t.resume
	t.messageAfter(source, "", "", func(next string, err error) {
		if err != nil {
			done(err)
			return
		}
		body := object{}
		if next != "" {
			body["messageID"] = next
		}
		t.call(http.MethodPost, source+"/fork", body, func(r reply) {
			session := agent.Decode[info](r.body)
			if err := cmp.Or(r.err(), checkID(session)); err != nil {
				done(err)
				return
			}
			copied := "/session/" + session.ID
			t.messageAfter(copied, "", "", func(extra string, err error) {
				if err == nil && extra == "" {
					t.used, t.resumable, t.copiedAt = true, true, session.Time.Created
					done(t.adopt(session))
					return
				}
				t.call(http.MethodDelete, copied, nil, func(reply) {
					if err != nil || next != "" {
						done(cmp.Or(err, fmt.Errorf("OpenCode copied the conversation past the bookmark %s", t.fork.After)))
					} else {
						t.copySession(done) // the source went on just then
					}
				})
			})
		})
	})
}

// messageAfter finds the ID of the first message that the fork leaves out, if there is one. It goes
// back page by page, from a cursor and the message that follows that page.
func (t *translator) messageAfter(session, cursor, next string, then func(string, error)) {
	if t.fork.After == "" {
		then("", nil)
		return
	}
	query := url.Values{"limit": {"20"}}
	if cursor != "" {
		query.Set("before", cursor)
	}
	t.call(http.MethodGet, session+"/message?"+query.Encode(), nil, func(r reply) {
		for _, message := range slices.Backward(agent.Decode[[]struct{ Info info }](r.body)) {
			if bookmark(message.Info.Time.Created) == t.fork.After {
				then(next, nil)
				return
			}
			next = message.Info.ID
		}
		if r.cursor == "" {
			then("", cmp.Or(r.err(), fmt.Errorf("the conversation has no turn with the bookmark %s", t.fork.After)))
			return
		}
		t.messageAfter(session, r.cursor, next, then)
	})
}
