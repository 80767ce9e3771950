package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// greeting is the reply to initialize.
type greeting struct {
	Version      int `json:"protocolVersion"`
	Capabilities struct {
		Load   bool `json:"loadSession"`
		Prompt struct {
			Image bool `json:"image"`
		} `json:"promptCapabilities"`
		Session struct {
			Resume json.RawMessage `json:"resume"`
			Close  json.RawMessage `json:"close"`
			Delete json.RawMessage `json:"delete"`
			List   json.RawMessage `json:"list"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
	AuthMethods []authMethod `json:"authMethods"`
}

// resumeMethod prefers the one without a replay, and is empty if there is none.
func (g *greeting) resumeMethod() string {
	switch {
	case present(g.Capabilities.Session.Resume):
		return "session/resume"
	case g.Capabilities.Load:
		return "session/load"
	}
	return ""
}

// Handshake opens the conversation and applies the settings that were asked for.
func (t *translator) Handshake(done func(error)) {
	// With no file system and no terminal on offer, the agent uses its own.
	offer := object{"elicitation": object{"form": object{}}, "session": object{"notices": object{}, "compaction": object{}}}
	if t.profile.clientMeta != nil {
		offer["_meta"] = t.profile.clientMeta
	}
	t.peer.Call("initialize", object{"protocolVersion": protocolVersion, "clientCapabilities": offer}, func(result json.RawMessage, err *jsonrpc.Error) {
		t.greeting = agent.Decode[greeting](result)
		switch {
		case err != nil:
			done(t.failureOf(err))
		case t.greeting.Version != protocolVersion:
			done(fmt.Errorf("the agent speaks version %d of ACP, and agentapi speaks version %d", t.greeting.Version, protocolVersion))
		default:
			agent.InOrder(done, t.findDefaultModel, t.open, t.applyWanted, t.announce)
		}
	})
}

// findDefaultModel opens a throwaway session, since only that shows the model that a new one gets.
func (t *translator) findDefaultModel(done func(error)) {
	if !t.defaultModel || t.resume == "" || t.wanted.Model != "" {
		done(nil)
		return
	}
	t.sessionID = t.resume // so that the other session's updates are passed over
	t.peer.Call("session/new", object{"cwd": t.dir, "mcpServers": []object{}}, func(result json.RawMessage, err *jsonrpc.Error) {
		if err != nil {
			done(t.failureOf(err))
			return
		}
		state, fresh := agent.Decode[sessionState](result), config{}
		fresh.open(state, t.profile)
		t.wanted.Model = fresh.model().Current
		end := func(method string, offer json.RawMessage) agent.Step {
			return func(next func(error)) {
				if !present(offer) {
					next(nil)
					return
				}
				t.peer.Call(method, object{"sessionId": state.SessionID}, func(json.RawMessage, *jsonrpc.Error) { next(nil) })
			}
		}
		offered := t.greeting.Capabilities.Session
		agent.InOrder(done, end("session/close", offered.Close), end("session/delete", offered.Delete))
	})
}

func (t *translator) open(done func(error)) {
	method, params := "session/new", object{"cwd": t.dir, "mcpServers": []object{}}
	if t.resume != "" {
		if method = t.greeting.resumeMethod(); method == "" {
			done(fmt.Errorf("%w: it cannot resume one", agent.ErrSessionGone))
			return
		}
		t.sessionID, t.replaying, t.resumable, params["sessionId"] = t.resume, true, true, t.resume
	}
	t.peer.Call(method, params, func(result json.RawMessage, err *jsonrpc.Error) {
		state := agent.Decode[sessionState](result)
		t.sessionID = cmp.Or(t.resume, state.SessionID)
		switch {
		case err != nil && t.resume != "":
			t.explainResume(err, done)
		case err != nil:
			done(t.failureOf(err))
		case t.sessionID == "":
			done(fmt.Errorf("the agent's reply to %s has no sessionId", method))
		default:
			t.config.open(state, t.profile)
			if t.resume == "" || t.profile.ordered {
				done(nil)
			} else {
				t.catchUp(func() { done(nil) })
			}
		}
	})
}

// reopen closes the session, and resumes it with the settings that were in force.
func (t *translator) reopen(then func()) {
	t.closeText()
	t.resume, t.wanted, t.config.changing = t.sessionID, t.settings(), true
	t.call("session/close", object{}, func(json.RawMessage, *jsonrpc.Error) {
		agent.InOrder(func(err error) {
			if err != nil {
				t.warn("reopen", fmt.Sprintf("%s lost its session and must be restarted: %v", t.profile.name, err))
			}
			t.config.changing = false
			t.reportSettings(false)
			then()
		}, t.open, t.applyWanted)
	})
}

// noSuchSession is how agents say so in prose. Few use the protocol's code.
var noSuchSession = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(session|conversation|thread).{0,80}(not found|not exist)|(unknown|invalid|no such|no previous) session`)
})

// explainResume tells a conversation that is gone from one that cannot be opened just now.
func (t *translator) explainResume(err *jsonrpc.Error, done func(error)) {
	failure := t.failureOf(err)
	gone := fmt.Errorf("%w: %s", agent.ErrSessionGone, failure.Message)
	switch {
	case err.Code == codeNotFound || err.Code == jsonrpc.MethodNotFound || noSuchSession().MatchString(failure.Message):
		done(gone)
	case failure.Kind == agent.FailureLogin || !present(t.greeting.Capabilities.Session.List):
		done(failure)
	default:
		t.findSession("", maxPages, func(_ string, missing bool) {
			if missing {
				done(gone)
			} else {
				done(failure)
			}
		})
	}
}

const maxPages = 100

// findSession looks for ours in the agent's list. It is missing only if the whole list lacks it.
func (t *translator) findSession(cursor string, pages int, then func(title string, missing bool)) {
	params := object{"cwd": t.dir}
	if cursor != "" {
		params["cursor"] = cursor
	}
	t.peer.Call("session/list", params, func(result json.RawMessage, err *jsonrpc.Error) {
		page := agent.Decode[struct {
			Sessions   []struct{ SessionID, Title string }
			NextCursor string
		}](result)
		for _, s := range page.Sessions {
			if s.SessionID == t.sessionID {
				then(s.Title, false)
				return
			}
		}
		if page.NextCursor != "" && pages > 1 {
			t.findSession(page.NextCursor, pages-1, then)
			return
		}
		then("", err == nil && page.Sessions != nil && page.NextCursor == "")
	})
}

// fetchTitle passes over the name that OpenCode gives a session until the model has titled it.
func (t *translator) fetchTitle() {
	if t.profile.listsTitle && t.title == "" {
		t.findSession("", 1, func(title string, _ bool) {
			if !strings.HasPrefix(title, "New session - ") {
				t.onTitle(title)
			}
		})
	}
}

// announce reports what the handshake learned.
func (t *translator) announce(done func(error)) {
	t.ready = true
	t.emit(agent.Identified{ID: t.sessionID, Resumable: t.resumable})
	if t.title != "" {
		t.emit(agent.Titled{Title: t.title})
	}
	t.reportCapabilities()
	t.reportSettings(true)
	t.note(t.welcome.String())
	t.welcome.Reset()
	done(nil)
}

func (t *translator) reportCapabilities() {
	c := t.profile.capabilities
	c.Resume = t.greeting.resumeMethod() != ""
	c.Images = t.greeting.Capabilities.Prompt.Image
	c.Approvals = t.offers(agent.ModeAsk)
	if !t.profile.known() {
		c.Compact = t.offerCompact
	}
	if t.ready && c != t.capabilities {
		t.capabilities = c
		t.emit(agent.CapabilitiesChanged{Capabilities: c})
	}
}
