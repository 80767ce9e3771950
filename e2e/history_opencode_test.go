package e2e

import (
	"net/http"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/lab/model"
)

func TestOpenCodeHasEarlierConversations(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := labSite(t, l).start("--transport", "native", "--", "opencode")
	s.get("/sessions").at("sessions").is(arr{})
	prompt := "walrus [[run echo made-$((6*7))]] " +
		agenttest.Tool("task", obj{"description": "errand", "subagent_type": "general", "prompt": "[[say kid]]"}) + " [[say over]]"
	s.ask(prompt).is("over")
	id := s.get("/status").at("agent_session_id").str()
	cost := s.get("/cost").at("cost").is(obj{"calls": 4, "usd": not(0), "tokens": obj{"input": 4 * model.TokensIn}})
	s.get("/sessions").is(obj{"current": id, "sessions": arr{obj{"id": id, "first_prompt": prompt, "prompts": 1, "cost": cost}}})

	call := s.get("/timeline?kind=tool_call").at("events.1").is(obj{"tool_name": "task"})
	subagent := s.get("/subagents").at("subagents").is(arr{obj{
		"status": "completed", "agent_type": "general", "description": "errand", "parent_tool_use_id": call.at("tool_use_id"),
	}}).at("0.id").str()
	s.get("/subagents/" + subagent).is(obj{"prompt": "[[say kid]]", "messages": arr{obj{"content": arr{obj{"text": "kid"}}}}})
	for _, unknown := range []string{subagent, "ses_missing"} {
		s.call("POST /sessions/"+unknown+"/resume", nil).problem(http.StatusNotFound)
	}

	live := s.get("/timeline").at("events")
	s.ok("POST /sessions/"+id+"/resume", obj{"fork": true})
	retold := s.get("/timeline").at("events")
	retold.each("kind").is(live.each("kind"))
	retold.is(including(obj{"kind": "tool_result", "content": containing("made-42")}))
	s.get("/tasks").at("tasks").is(arr{obj{"outcome": "completed"}})
	s.ask("[[recall walrus]]").is("remembered")
	s.get("/sessions").at("sessions").is(arr{obj{"id": not(id), "prompts": 2, "cost": obj{"calls": 1}}, obj{"id": id, "cost": cost}})
}
