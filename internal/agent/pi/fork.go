package pi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// fork has Pi copy the whole conversation, and then cuts the copy, which no process has open. Pi's
// own command would cut only before a prompt, and in yet another copy.
func (d driver) fork(ctx context.Context, launch agent.Launch) (id string, err error) {
	id = newSessionID()
	s, err := d.probe(ctx, launch, "--fork", launch.Resume, "--session-id", id)
	switch {
	case err != nil && strings.Contains(err.Error(), "No session found matching"):
		return "", fmt.Errorf("%w: pi has no session %s", agent.ErrSessionGone, launch.Resume)
	case err != nil:
		return "", err
	case !isLogOf(s.SessionFile, id):
		return "", fmt.Errorf("pi opened %q in place of a copy of the conversation", s.SessionFile)
	}
	if err := cutCopy(s.SessionFile, launch.Resume, launch.Fork.After); err != nil {
		return "", errors.Join(err, os.Remove(s.SessionFile))
	}
	return id, nil
}

func isLogOf(path, id string) bool { return strings.HasSuffix(path, "_"+id+".jsonl") }

// cutCopy drops the entries after one, since Pi goes on from the last in the file.
func cutCopy(path, source, after string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	lines := json.NewDecoder(file)
	var header struct{ ParentSession string }
	if err := lines.Decode(&header); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if !isLogOf(header.ParentSession, source) { // Pi also takes the start of an ID
		return fmt.Errorf("%w: pi has no session %s", agent.ErrSessionGone, source)
	}
	if after == "" {
		return nil
	}
	for {
		var line struct{ ID string }
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the conversation has no turn with the bookmark %s", after)
		case err != nil:
			return fmt.Errorf("reading %s: %w", path, err)
		case line.ID == after:
			return os.Truncate(path, lines.InputOffset()+int64(len("\n")))
		}
	}
}

// findBookmark asks for the ID of Pi's last entry. Only the entries after the last prompt are sent
// along with it.
func (t *translator) findBookmark() {
	turn := t.turn
	t.await(object{"type": "get_fork_messages"}, func(f *frame) {
		command := object{"type": "get_entries"}
		prompts := agent.Decode[struct{ Messages []struct{ EntryID string } }](f.Data).Messages
		if len(prompts) > 0 {
			command["since"] = prompts[len(prompts)-1].EntryID
		}
		t.await(command, func(f *frame) {
			if t.identity.Resumable {
				turn.bookmark = agent.Decode[struct{ LeafID string }](f.Data).LeafID
			}
		})
	})
}
