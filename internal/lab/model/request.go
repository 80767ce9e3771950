package model

import (
	"slices"
	"strings"
)

// Requests are read loosely, since the dialects give one field several shapes.
type object = map[string]any

func asObject(v any) object { o, _ := v.(object); return o }
func asList(v any) []any    { l, _ := v.([]any); return l }
func asString(v any) string { s, _ := v.(string); return s }

// firstList returns the first of the fields that is a list with something in it.
func firstList(o object, fields ...string) []any {
	for _, field := range fields {
		if l := asList(o[field]); len(l) > 0 {
			return l
		}
	}
	return nil
}

type role int

const (
	roleOther role = iota
	roleUser
	roleResult // of a tool
)

type entry struct {
	role role
	text string
}

// history flattens a request's conversation. Each part of a message is an entry of its own,
// because agents merge a failed prompt into the next one.
func history(body object) []entry {
	var past []entry
	for _, item := range firstList(body, "messages", "input", "contents") {
		message := asObject(item)
		kind, parts := asString(message["type"]), firstList(message, "content", "parts")
		if message["role"] == "tool" || strings.HasSuffix(kind, "_call_output") {
			past = append(past, entry{role: roleResult})
			continue
		}
		speaker, field := roleOther, "text"
		if kind == "agent_message" { // the task of a Codex subagent
			speaker, field = roleUser, "encrypted_content"
		} else if message["role"] == "user" {
			speaker = roleUser
		}
		if text, ok := message["content"].(string); ok {
			past = append(past, entry{speaker, text})
		}
		// Results go first: they answer an earlier prompt than the text beside them.
		for _, part := range parts {
			if p := asObject(part); p["type"] == "tool_result" || p["functionResponse"] != nil {
				past = append(past, entry{role: roleResult})
			}
		}
		for _, part := range parts {
			past = append(past, entry{speaker, asString(part) + asString(asObject(part)[field])})
		}
	}
	return past
}

// toolNames lists the tools that a request offers.
func toolNames(body object) []string {
	tools := slices.Clone(asList(body["tools"]))
	for _, item := range asList(body["input"]) {
		tools = append(tools, asList(asObject(item)["tools"])...)
	}
	var names []string
	for _, tool := range tools {
		group := firstList(asObject(tool), "functionDeclarations", "tools")
		if group == nil {
			group = []any{tool, asObject(tool)["function"]}
		}
		for _, declared := range group {
			if name := asString(asObject(declared)["name"]); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}
