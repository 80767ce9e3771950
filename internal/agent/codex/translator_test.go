package codex

import (
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestTextOfABrokenStreamIsTakenBack(t *testing.T) {
	retry := notice("error", "m", "t", `"willRetry":true,"error":{"message":"Reconnecting... 1/5","additionalDetails":"stream closed"}`)
	b, turn := play(t, opens("t", message("a", "")), delta("agentMessage/delta", "a", "Hel"), retry, retry,
		opens("t", message("a", "")), delta("agentMessage/delta", "a", "draft"), closes("t", message("a", "Hello")))
	completed(t, turn, "Hello")
	equal(t, "warnings", warnings(b.Recorder), []string{"A model request failed, and Codex retries it: stream closed"})
}

func TestThinkingStreamsInParagraphs(t *testing.T) {
	part := notice("item/reasoning/summaryPartAdded", "m", "t", `"itemId":"r"`)
	_, turn := play(t, opens("t", `{"type":"reasoning","id":"r"}`), part, delta("reasoning/summaryTextDelta", "r", "a"),
		part, delta("reasoning/summaryTextDelta", "r", "b"), closes("t", `{"type":"reasoning","id":"raw","content":["c","d"]}`))
	thinking := turn.Of(agent.ItemThinking)
	equal(t, "thinking", []string{thinking[0].Text, thinking[1].Text}, []string{"a\n\nb", "c\n\nd"})
}

func TestEachCallCountsOnce(t *testing.T) {
	const last = `{"inputTokens":100,"cachedInputTokens":60,"cacheWriteInputTokens":10,"outputTokens":5}`
	_, turn := play(t, tokens("of the thread that this is a fork of", 500, last), tokens("t", 500, last),
		tokens("t", 605, last), tokens("t", 605, last), tokens("t", 9000, `{"totalTokens":9000}`))
	equal(t, "tokens", *only(t, turn, agent.ItemUsage).Tokens, agent.Tokens{Input: 30, CacheRead: 60, CacheWrite: 10, Output: 5})
}

func TestRateLimitsAreMerged(t *testing.T) {
	update := func(fields string) string {
		return notice("account/rateLimits/updated", "", "", `"rateLimits":{`+fields+`}`)
	}
	b, _ := play(t, update(`"primary":{"usedPercent":1,"windowDurationMins":300},"secondary":{"usedPercent":2,"windowDurationMins":43200}`),
		update(`"limitId":"codex","primary":{"usedPercent":100,"windowDurationMins":300,"resetsAt":7},"secondary":null`),
		update(`"limitId":"spark","limitName":"Spark","primary":{"usedPercent":3,"windowDurationMins":90}`))
	equal(t, "limits", b.Current().Usage.RateLimits, []agent.RateLimit{
		{ID: "primary", Label: "5-hour limit", UsedPercent: new(100.0), ResetsAt: time.Unix(7, 0)},
		{ID: "secondary", Label: "30-day limit", UsedPercent: new(2.0)},
		{ID: "spark_primary", Label: "90-minute limit (Spark)", UsedPercent: new(3.0)},
	})
}

func TestResetTime(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2026, 12, 31, 9, 0, 0, 0, zone)
	for message, want := range map[string]time.Time{
		"Try again at 3:04 PM.":                   time.Date(2026, 12, 31, 15, 5, 0, 0, zone),
		"or try again at Jan 2nd, 2027 12:10 AM.": time.Date(2027, 1, 2, 0, 11, 0, 0, zone),
		"Try again at 33:04 PM.":                  {},
		"Try again later.":                        {},
	} {
		equal(t, message, resetTime(message, now), want)
	}
}

func TestSteerThatMissesCodexsTurnStaysInOurs(t *testing.T) {
	b := begin(t)
	b.Steer(agent.Prompt{ID: "s", Text: "more"}, func(err error) { must(t, err) })
	b.feed(closes("t", message("a", "one")), ended("m", "t", "completed"), b.last().joins("u"), started("m", "u"),
		hears("u"), closes("u", message("b", "two")), ended("m", "u", "completed"))
	equal(t, "steers", completed(t, b.AwaitTurnEnd(), "one\ntwo").Steered, []string{"s"})
}

func TestSteerThatIsStoredAndNotAnsweredGetsATurn(t *testing.T) {
	b := begin(t)
	b.feed(closes("t", message("a", "one")), hears("t"), ended("m", "t", "completed"))
	equal(t, "input", len(b.last().Params.Input), 0)
	b.feed(b.last().joins("u"), started("m", "u"), closes("u", message("b", "two")), ended("m", "u", "completed"))
	completed(t, b.AwaitTurnEnd(), "one\ntwo")
}

func TestInterruptWaitsForItsCommands(t *testing.T) {
	const command = `{"type":"commandExecution","id":"c","command":"make","status":"failed","aggregatedOutput":"half"}`
	for _, reports := range []bool{true, false} {
		b := begin(t)
		b.feed(opens("t", command))
		must(t, b.Interrupt())
		b.feed(ended("m", "t", "interrupted"))
		b.feed(b.posted[len(b.posted)-2].reply(`{"data":[{"itemId":"c"}]}`), b.last().reply("{}"))
		equal(t, "turns ended", b.ends(), 0)
		if reports {
			b.feed(closes("t", command))
			equal(t, "output", only(t, cancelled(t, b.AwaitTurnEnd()), agent.ItemToolResult).Text, "half")
		}
		b.timePasses()
		equal(t, "turns ended", b.ends(), 1)
	}
}

func TestPlanIsNotImplementedInAnotherModeThanChosen(t *testing.T) {
	for _, refused := range []bool{true, false} {
		b := begin(t)
		b.inForce.plan = true
		b.feed(closes("t", `{"type":"plan","id":"p","text":"steps"}`), ended("m", "t", "completed"))
		must(t, b.Respond(b.AwaitRequest().ID, pick("implement_ask")))
		if refused {
			b.feed(b.last().refuse("not allowed here"))
		} else {
			b.feed(b.last().reply("{}"), notice("thread/settings/updated", "m", "", `"threadSettings":{"approvalPolicy":"never"}`))
			b.timePasses()
		}
		contains(t, "failure", b.AwaitTurnEnd().Failure.Message, "ask mode")
		equal(t, "last call", b.last().Method, "thread/settings/update")
	}
}

func TestOnlyAutoAndBypassWidenTheSandbox(t *testing.T) {
	for _, approval := range []string{`"untrusted"`, `"on-request"`, `"never"`, `{"granular":{"rules":true}}`} {
		for sandbox := range sandboxNames {
			for _, profile := range []string{"", ":built-in", "mine"} {
				own := policy{approval: approval, reviewer: byUser, sandbox: `{"type":"` + sandbox + `"}`, profile: profile}
				equal(t, "with no mode", own.withMode(agent.ModeBypass, own, workspaceRules{}).withMode("", own, workspaceRules{}), own)
				for _, mode := range modes {
					p := own.withMode(agent.ModeBypass, own, workspaceRules{}).withMode(mode, own, workspaceRules{})
					equal(t, "mode", p.mode(), mode)
					widened := p.sandboxType() != sandbox && (p.sandboxType() == noSandbox || sandbox == readOnly)
					if widened && mode != agent.ModeBypass && mode != agent.ModeAuto {
						t.Errorf("%s makes %+v of %+v", mode, p, own)
					}
					if mode == agent.ModePlan && p.sandboxType() != readOnly && p.approvalName() != untrusted {
						t.Errorf("%+v can write while it plans", p)
					}
				}
			}
		}
	}
}

func TestOnlyASystemShellIsHidden(t *testing.T) {
	equal(t, "zsh", script(`/bin/zsh -c 'a; b'`), "a; b")
	for _, command := range []string{`./bin/bash -lc ls`, `/bin/bash -lc ls more`, `/bin/bash -lc 'open`, `ls`} {
		equal(t, command, script(command), command)
	}
}

func TestNetworkApprovalOffersCodexsRules(t *testing.T) {
	const rule = `{"applyNetworkPolicyAmendment":{"network_policy_amendment":{"action":"allow","host":"example.test"}}}`
	b := begin(t)
	b.feed(asks("item/commandExecution/requestApproval", `"networkApprovalContext":{"host":"example.test"},"availableDecisions":["accept",`+
		rule+","+strings.Replace(rule, "allow", "deny", 1)+`,"cancel"]`))
	request := b.AwaitRequest()
	equal(t, "request", []string{request.Title, optionIDs(request)},
		[]string{"Connect to example.test", "accept applyNetworkPolicyAmendment applyNetworkPolicyAmendmentDeny decline cancel"})
	must(t, b.Respond(request.ID, pick(networkRule)))
	equal(t, "reply", string(b.last().Result), `{"decision":`+rule+`}`)
}

func TestEveryRequestGetsAnAnswer(t *testing.T) {
	b := begin(t)
	b.feed(asks("item/tool/call", `"tool":"x"`))
	contains(t, "unknown request", string(b.last().Error), "-32601")
	b.feed(asks("mcpServer/elicitation/request", `"mode":"openai/form"`))
	equal(t, "form that cannot be shown", string(b.last().Result), `{"action":"decline"}`)
	equal(t, "warnings", len(warnings(b.Recorder)), 2)

	b.feed(asks("item/tool/requestUserInput", `"questions":[{"id":"q","question":"Token?","isSecret":true}]`))
	equal(t, "question", b.AwaitRequest().Questions, []agent.Question{{ID: "q", Question: "Token?", FreeText: true, Secret: true}})
	b.feed(ended("m", "t", "completed"))
	equal(t, "left open at the turn's end", string(b.last().Result), `{"answers":{}}`)

	// An MCP server may ask between turns.
	b.feed(asks("mcpServer/elicitation/request", `"mode":"form","message":"Go on?"`))
	must(t, b.Respond(b.AwaitRequest().ID, pick(accept)))
	contains(t, "reply", string(b.last().Result), `"action":"accept"`)
}

func TestItemsThatTheLabCannotCause(t *testing.T) {
	_, turn := play(t, opens("t", `{"type":"webSearch","id":"w","query":""}`),
		closes("t", `{"type":"webSearch","id":"w","query":"go","action":{"type":"search"}}`),
		closes("t", `{"type":"imageGeneration","id":"i","status":"completed","result":"aGk=","savedPath":"/a.png"}`))
	equal(t, "search", string(turn.Items[0].ToolInput), `{"action":{"type":"search"},"query":"go"}`)
	equal(t, "image", turn.Items[3].Images, []agent.Image{{MediaType: "image/png", Data: []byte("hi")}})
}
