package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/app"
)

// pipePatience is how long the start waits for piped input. A parent may hold our stdin open and
// never write, so what takes longer is sent when it ends.
const pipePatience = 10 * time.Millisecond

// readInitialPrompt cleans that of the flag, or else takes it from piped input.
func readInitialPrompt(c *app.Command) (err error) {
	if c.InitialPrompt, err = cleanPrompt("--initial-prompt", c.InitialPrompt); err != nil || c.InitialPrompt != "" {
		return err
	}
	piped := readPipe(os.Stdin)
	if piped == nil {
		return nil
	}
	read := make(chan app.Prompt, 1)
	go func() {
		<-piped.ended
		text, err := cleanPrompt("the piped input", piped.text)
		read <- app.Prompt{Text: text, Err: cmp.Or(piped.err, err)}
	}()
	select {
	case prompt := <-read:
		c.InitialPrompt = prompt.Text
		return prompt.Err
	case <-piped.patience(pipePatience):
		c.LatePrompt = read
		return nil
	}
}

// cleanPrompt drops what an editor adds to a file. A flag's value often comes from one too.
func cleanPrompt(source, text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%s is not UTF-8: save it as UTF-8", source)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), nil
}
