package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// A directive ends with the last two of a run of brackets, so its text may end with one.
	directivePattern = regexp.MustCompile(`(?s)\[\[(think|say|words|run|tool|recall|hold|fail|limit) (.*?\]*)\]\]`)
	planFilePattern  = regexp.MustCompile(`/[\w./-]+/plans/[\w-]+\.md`)
)

type directive struct{ verb, arg string }

func parse(prompt string) []directive {
	var script []directive
	for _, match := range directivePattern.FindAllStringSubmatch(prompt, -1) {
		script = append(script, directive{match[1], match[2]})
	}
	return script
}

// remaining finds the newest prompt that has directives. It returns that prompt's index in past,
// or -1, and the directives that follow the last tool call with a result.
func remaining(past []entry) (at int, script []directive) {
	results := 0
	for at = len(past) - 1; at >= 0; at-- {
		if past[at].role == roleResult {
			results++
		} else if past[at].role == roleUser {
			if script = parse(past[at].text); script != nil {
				break
			}
		}
	}
	// Kimi joins a failed prompt to the next one, so what follows a [[fail]] is a new script.
	for i := len(script) - 2; i >= 0; i-- {
		if script[i].verb == "fail" {
			script = script[i+1:]
			break
		}
	}
	for ; results > 0 && len(script) > 0; script = script[1:] {
		if script[0].verb == "run" || script[0].verb == "tool" {
			results--
		}
	}
	return at, script
}

// plan works out the reply to a request. With a failure, only the holds among the blocks count.
func (m *Model) plan(body object) ([]block, *failure) {
	if bytes.Contains(encode(body["output_config"]), []byte(`"required":["title"]`)) { // Claude Code names a session
		return []block{say(`{"title": "Scripted title"}`)}, nil
	}
	past := history(body)
	at, script := remaining(past)
	if at < 0 {
		return []block{say("ok")}, nil
	}
	// A request with no tools is a side job, such as a title, that only quotes the prompt.
	tools := toolNames(body)
	sideJob := len(tools) == 0

	var blocks []block
	for _, d := range script {
		var err error
		switch d.verb {
		case "say":
			blocks = append(blocks, say(d.arg))
		case "think":
			blocks = append(blocks, block{kind: kindThinking, text: d.arg})
		case "recall":
			blocks = append(blocks, recall(past[:at], d.arg))
		case "words":
			var b block
			b, err = words(d.arg)
			blocks = append(blocks, b)
		case "hold":
			if !sideJob {
				blocks = append(blocks, block{kind: kindHold, name: d.arg})
			}
		case "run", "tool":
			if sideJob {
				return []block{say("ok")}, nil
			}
			if d.verb == "run" {
				return append(blocks, shellCall(tools, d.arg)), nil
			}
			var b block
			if b, err = toolCall(body, d.arg); err == nil {
				return append(blocks, b), nil
			}
		case "fail":
			var f *failure
			if f, err = scriptedFailure(d.arg); err == nil {
				return blocks, f
			}
		case "limit":
			var f *failure
			if f, err = m.usageLimit(past[at].text, d.arg); f != nil {
				return blocks, f
			}
		}
		if err != nil {
			return nil, badRequest(fmt.Sprintf("bad %s directive %q: %v", d.verb, d.arg, err))
		}
	}
	if !slices.ContainsFunc(blocks, func(b block) bool { return b.kind != kindHold }) {
		blocks = append(blocks, say("done"))
	}
	return blocks, nil
}

func say(text string) block { return block{kind: kindText, text: text} }

func recall(earlier []entry, text string) block {
	if slices.ContainsFunc(earlier, func(e entry) bool { return strings.Contains(e.text, text) }) {
		return say("remembered")
	}
	return say("forgotten")
}

func words(arg string) (block, error) {
	if fields := strings.Fields(arg); len(fields) == 2 {
		count, countErr := strconv.ParseUint(fields[0], 10, 31)
		ms, msErr := strconv.ParseUint(fields[1], 10, 31)
		if countErr == nil && msErr == nil {
			return block{kind: kindText, words: int(count), pause: time.Duration(ms) * time.Millisecond}, nil
		}
	}
	return block{}, errors.New("want a count and milliseconds")
}

func toolCall(body object, arg string) (block, error) {
	name, input, _ := strings.Cut(arg, " ")
	if strings.Contains(input, "$PLAN") {
		file := "plan.md"
		if named := planFilePattern.FindAll(encode(body["messages"]), -1); named != nil {
			file = string(named[len(named)-1])
		}
		input = strings.ReplaceAll(input, "$PLAN", file)
	}
	if !json.Valid([]byte(input)) {
		return block{}, errors.New("want a name and JSON")
	}
	return block{kind: kindCall, name: name, input: json.RawMessage(input)}, nil
}

// shellCall runs a command with whichever shell tool the agent offers.
func shellCall(tools []string, command string) block {
	name := "bash"
	known := []string{"Bash", "bash", "exec_command", "shell_command", "shell", "run_shell_command", "Shell", "exec"}
	if i := slices.IndexFunc(known, func(n string) bool { return slices.Contains(tools, n) }); i >= 0 {
		name = known[i]
	}
	var input any = object{"command": command, "description": "scripted command"}
	switch name {
	case "exec": // Codex's code mode
		input = fmt.Sprintf("text(await tools.exec_command(%s))", encode(object{"cmd": command}))
	case "exec_command":
		input = object{"cmd": command}
	case "shell":
		input = object{"command": []string{"sh", "-c", command}}
	}
	return block{kind: kindCall, name: name, input: encode(input)}
}
