package turn_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
)

// relayCommand, as the first argument, makes this binary the relay.
const relayCommand = "relay"

// relay is the least that a server in Go can do: it copies the agent's lines to one client, and
// parses and stores nothing. It asks of the agent what our driver does, so what it adds to a turn is
// the floor for what we add.
func relay(claude string) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	cmd := exec.Command(claude, append(protocolFlags, "--replay-user-messages", "--permission-prompt-tool", "stdio")...)
	cmd.Env = append(os.Environ(), "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1", "CLAUDE_CODE_EAGER_FLUSH=1")
	in, err := cmd.StdinPipe()
	check(err)
	out, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())

	http.HandleFunc("/message", func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Content string }
		check(json.NewDecoder(r.Body).Decode(&message))
		check(say(in, message.Content))
	})
	http.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		send := func(line []byte) {
			_, err := fmt.Fprintf(w, "%s\n", line)
			check(err)
			check(http.NewResponseController(w).Flush())
		}
		send([]byte(stable))
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if bytes.Contains(lines.Bytes(), []byte(`"state":"idle"`)) {
				send([]byte(stable))
			} else {
				send(lines.Bytes())
			}
		}
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Fprintf(os.Stderr, "listening on http://%s\n", listener.Addr())
	check(http.Serve(listener, nil))
}
