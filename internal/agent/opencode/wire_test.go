package opencode

import (
	"maps"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// What a server says, in the shapes of OpenCode's own OpenAPI document.

const testSession = "ses_1"

// greetings are the replies of a handshake, by path.
var greetings = map[string]string{
	"/path":   `{"directory": "/project", "worktree": "/project"}`,
	"/config": `{"model": "p/m"}`,
	"/agent": `[
		{"name": "build", "mode": "primary", "permission": [{"permission": "*", "pattern": "*", "action": "allow"}]},
		{"name": "general", "mode": "subagent"}, {"name": "plan", "mode": "primary"}]`,
	"/config/providers":       `{"providers": [{"id": "p", "models": {"m": {"limit": {"context": 1000}}, "org/other": {}}}]}`,
	"/session":                `{"id": "ses_1"}`,
	"/session/" + testSession: `{"id": "ses_1", "directory": "/project"}`,
}

// posted is the body of a message.
type posted struct {
	MessageID string
	NoReply   bool
	Parts     []struct{ Text string }
}

func eventOf(kind string, properties object) string {
	all := object{"sessionID": testSession}
	maps.Copy(all, properties)
	return agenttest.JSON(object{"type": kind, "properties": all})
}

func statusEvent(kind string) string {
	return eventOf("session.status", object{"status": object{"type": kind}})
}

func userEvent(id string) string {
	return eventOf("message.updated", object{"info": object{"id": id, "role": "user", "summary": object{}}})
}

func assistantEvent(id, parent string, more object) string {
	all := object{"id": id, "role": "assistant", "parentID": parent, "agent": buildAgent, "providerID": "p", "modelID": "m"}
	maps.Copy(all, more)
	return eventOf("message.updated", object{"info": all})
}

// finished is what a completed assistant message has besides.
func finished(problem object) object {
	if problem != nil {
		return object{"time": object{"completed": 1}, "error": problem}
	}
	tokens := object{"input": 1, "output": 2, "reasoning": 4, "cache": object{"read": 8, "write": 16}}
	return object{"time": object{"completed": 1}, "finish": "stop", "tokens": tokens}
}

func problemOf(name, message string) object {
	return object{"name": name, "data": object{"message": message}}
}

func textEvent(message, text string, ended bool) string {
	p := object{"id": message + "-text", "messageID": message, "type": "text", "text": text}
	if ended {
		p["time"] = object{"end": 1}
	}
	return eventOf("message.part.updated", object{"part": p})
}

func deltaEvent(message, text string) string {
	return eventOf("message.part.delta", object{"partID": message + "-text", "field": "text", "delta": text})
}

func toolEvent(message string, state object) string {
	return eventOf("message.part.updated", object{"part": object{
		"id": message + "-tool", "messageID": message, "type": "tool", "tool": "bash", "callID": message + "-call", "state": state,
	}})
}

func permissionEvent(id, session string) string {
	return eventOf("permission.asked", object{"id": id, "sessionID": session, "permission": "bash", "patterns": []string{"ls"}, "always": []string{"ls *"}})
}
