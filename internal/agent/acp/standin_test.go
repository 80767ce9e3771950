package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/proc"
)

var standIns = map[string]func(*agenttest.Peer){"minimal": minimalAgent, "sdk": sdkAgent}

// minimalAgent has only what the protocol requires, and ignores session/cancel.
func minimalAgent(p *agenttest.Peer) {
	for {
		var in sent
		p.Read(&in)
		switch {
		case in.ID == nil || in.Method == "":
		case in.Method == "initialize":
			p.Write(result(in, `{"protocolVersion":1,"agentCapabilities":{},"authMethods":[]}`))
		case in.Method == "session/new":
			p.Write(says("Welcome, "), says("user."), result(in, `{"sessionId":"s"}`))
		case in.Method != "session/prompt":
			p.Write(refusal(in, -32601, "method not found"))
		default:
			switch text := agent.Decode[struct{ Prompt []block }](in.Params).Prompt[0].Text; text {
			case "flood":
				p.Write(strings.Repeat(says("x")+"\n", 5000) + result(in, endTurn))
			case "huge":
				p.Write(says(strings.Repeat("x", proc.MaxLine+1)), result(in, endTurn))
			case "late":
				p.Write(result(in, endTurn), says("late"))
			case "exit":
				p.Write(says("bye"), result(in, endTurn))
				p.Exit(0, "")
			case "await cancel":
				p.Read(new(sent))
				fallthrough
			default:
				p.Write(says(text), result(in, endTurn))
			}
		}
	}
}

func startStandIn(t *testing.T, name string) *agenttest.Run {
	return agenttest.Start(t, newDriver(t, Generic, agenttest.StandIn(name)...), agent.Launch{})
}

func TestMinimalAgent(t *testing.T) {
	run := startStandIn(t, "minimal")
	equal(t, "capabilities", capabilities(run.Recorder), Generic.capabilities)
	equal(t, "what came before the session", agenttest.Await[agent.Item](run.Recorder, nil).Text, "Welcome, user.")
	completed(t, run.Ask("hello"), "hello")
	completed(t, run.Ask("flood"), strings.Repeat("x", 5000))
	completed(t, run.Ask("late"), "late")
	run.Send("await cancel")
	run.Interrupt()
	completed(t, run.AwaitTurnEnd(), "await cancel")
	equal(t, "steer", run.Conn.Steer(t.Context(), agenttest.Prompt("x")), agent.ErrUnsupported)
	equal(t, "resumable", run.Current().Identified.Resumable, false)
	completed(t, run.Ask("exit"), "bye")
}

func TestOversizeChunkIsMarked(t *testing.T) {
	run := startStandIn(t, "minimal")
	turn := run.Ask("huge")
	equal(t, "completed and truncated", turn.Completed() && only(t, turn, agent.ItemText).Truncated, true)
}

// sdkPeer is an agent on another implementation of the protocol, which checks what we send.
type sdkPeer struct {
	sdk.Agent
	conn chan *sdk.AgentSideConnection
}

func sdkAgent(*agenttest.Peer) {
	peer := &sdkPeer{conn: make(chan *sdk.AgentSideConnection, 1)}
	conn := sdk.NewAgentSideConnection(peer, os.Stdout, os.Stdin)
	peer.conn <- conn
	<-conn.Done()
}

func (*sdkPeer) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return agent.Decode[sdk.InitializeResponse]([]byte(`{"protocolVersion":1,"agentCapabilities":{"promptCapabilities":{"image":true}}}`)), nil
}

func (*sdkPeer) NewSession(context.Context, sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	return sdk.NewSessionResponse{SessionId: "s"}, nil
}

func (p *sdkPeer) Prompt(ctx context.Context, prompt sdk.PromptRequest) (sdk.PromptResponse, error) {
	conn := <-p.conn
	_, unsupported := conn.ReadTextFile(ctx, sdk.ReadTextFileRequest{SessionId: "s", Path: "/a"})
	var ask sdk.RequestPermissionRequest
	if err := json.Unmarshal([]byte(permission("c")), &ask); err != nil {
		return sdk.PromptResponse{}, err
	}
	answer, err := conn.RequestPermission(ctx, ask)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	text := fmt.Sprintln(prompt.Prompt[0].Text.Text, prompt.Prompt[1].Image.Data, answer.Outcome.Selected.OptionId, unsupported != nil)
	err = conn.SessionUpdate(ctx, sdk.SessionNotification{SessionId: "s", Update: sdk.UpdateAgentMessageText(text)})
	return sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn}, err
}

func TestAgentOnTheGoSDK(t *testing.T) {
	run := startStandIn(t, "sdk")
	run.Send("hello", agent.Image{MediaType: "image/png", Data: []byte("png")})
	decide(t, run, agent.OptionDeny)
	completed(t, run.AwaitTurnEnd(), "hello cG5n no true\n")
	contains(t, "warning", warnings(run.Recorder), "fs/read_text_file")
}
