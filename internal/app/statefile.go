package app

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// databaseBeside names the database that takes over from a --state-file, if there is one.
func databaseBeside(stateFile string) string {
	if stateFile == "" {
		return ""
	}
	extension := filepath.Ext(stateFile)
	if strings.EqualFold(extension, ".db") || extension == filepath.Base(stateFile) {
		extension = ""
	}
	return strings.TrimSuffix(stateFile, extension) + ".db"
}

// readStateFile reads the conversation that coder/agentapi saved. With no file there is none.
func readStateFile(path string) (session.History, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return session.History{}, nil
	}
	var history session.History
	if err == nil {
		history, err = parseStateFile(data)
	}
	if err != nil {
		return history, fmt.Errorf("cannot import %s: %w; mend it, or pass --load-state=false", path, err)
	}
	return history, nil
}

func parseStateFile(data []byte) (history session.History, err error) {
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return history, nil
	}
	var file struct {
		Version  int
		Messages []struct {
			Message *string
			Role    string
			Time    time.Time
		}
		InitialPrompt     string `json:"initial_prompt"`
		InitialPromptSent bool   `json:"initial_prompt_sent"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return history, fmt.Errorf("it is not a state file in UTF-8 JSON (%w)", err)
	}
	if file.Version != 1 {
		return history, fmt.Errorf("its version is %d, and only 1 is known", file.Version)
	}
	history.InitialPrompt, history.InitialPromptSent = file.InitialPrompt, file.InitialPromptSent
	for i, m := range file.Messages {
		role := session.Role(strings.ToLower(m.Role))
		add := func(e agent.Event) { history.Moments = append(history.Moments, agent.Moment{Time: m.Time, Event: e}) }
		switch {
		case role != session.RoleUser && role != session.RoleAgent:
			return history, fmt.Errorf("message %d has the role %q, not user or agent", i, m.Role)
		case m.Message == nil:
			return history, fmt.Errorf(`message %d has no "message"`, i)
		case role == session.RoleUser:
			add(agent.Prompted{Text: *m.Message})
		default:
			// Nothing says how its task went, so one that got a reply counts as completed.
			add(agent.Item{ID: "reply", Kind: agent.ItemText, Text: *m.Message, Done: true})
			add(agent.TurnEnded{})
		}
	}
	return history, nil
}
