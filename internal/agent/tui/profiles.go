package tui

import (
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/vt"
)

// The profiles in this file are tested with the real agents.

const (
	rule    = `^\s*─{8}`
	spinner = `[⠁-⣿]`
)

var ruledBox = box{top: `^─{2}.*─$`, first: `^(?:❯|!)[\s\x{a0}]?(.*)`, more: `^(?:  (.*))?$`, bottom: rule, shell: `^!`}

// Claude drives Claude Code.
var Claude = &Profile{
	name: "Claude Code", command: "claude", login: "claude auth login", approvals: true,
	modes: map[agent.Mode]string{
		agent.ModeAsk: "--permission-mode default", agent.ModeAcceptEdits: "--permission-mode acceptEdits",
		agent.ModeAuto: "--permission-mode auto", agent.ModePlan: "--permission-mode plan",
		agent.ModeDontAsk: "--permission-mode dontAsk", agent.ModeBypass: "--permission-mode bypassPermissions",
	},
	modeFlags: "--permission-mode --dangerously-skip-permissions",
	boxes:     []box{ruledBox},
	header:    1,
	reports:   true,
	status:    `^\s{24}|^[·✢✳✶✻✽*] \S+…|^  ⎿.{1,2}Tip:`,
	busy:      `esc to interrupt|^[·✢✳✶✻✽*] \S+…`, busyTitle: `^[◐◑]`,
	dialogEdge: `^[╭┌]─|^[─▔]{8}`, // what it quotes is indented by one
	marks: []mark{
		{role: echo, pattern: `^❯.(.*)`},
		{role: failure, pattern: `^(?:∷|[●⏺]|  ⎿)[\s\x{a0}]+(API Error.*)`},
		{role: failure, pattern: `^∷ (.*)`},
		{role: cancelled, pattern: `^  ⎿[\s\x{a0}]+Interrupted`},
		{role: speech, pattern: `^[●⏺] (.*)`},
		{role: chrome, pattern: `^  (\pL.*)`, style: grey},
		{role: chrome, pattern: `^  ⎿`},
	},
	result: `^  ⎿[\s\x{a0}]+(?:[^I\s\x{a0}]|I[^n])`,
	escape: " ",
}

var codexBox = box{first: `^[›!](?: (.*))?$`, more: `^(?:  (.*))?$`, showsCursor: true, shell: `^!`}

const codexHeading = `^  (?:Would you like to (?:run the following|make the following|grant these|send input)|Do you want to approve network)`

// Codex drives the Codex CLI.
var Codex = &Profile{
	name: "Codex", command: "codex", login: "codex login", approvals: true,
	modes: map[agent.Mode]string{
		agent.ModeAsk:     "--ask-for-approval on-request --sandbox read-only -c approvals_reviewer=user",
		agent.ModeAuto:    "--approve-for-me",
		agent.ModeDontAsk: "--ask-for-approval never --sandbox read-only",
		agent.ModeBypass:  "--dangerously-bypass-approvals-and-sandbox",
	},
	modeFlags: "-a --ask-for-approval -s --sandbox --approve-for-me --yolo --dangerously-bypass-approvals-and-sandbox",
	boxes:     []box{codexBox},
	header:    1,
	reports:   true,
	status:    `^[•◦] .*\(\d.*to interrupt|^─{8}`,
	busy:      `to interrupt\)`,
	dialogTop: `^[•›▸✔✗■]`, dialogHeading: codexHeading, toolRow: `^    ▸`,
	marks: []mark{
		{role: echo, pattern: `^› (.*)`},
		{role: cancelled, pattern: `^■ Conversation interrupted`},
		{role: failure, pattern: `^■ (.*)`},
		{role: chrome, pattern: `^• ((?:Ran|Running|Explor|Edited|Added|Deleted|Called|Calling|Updated|Search|Waited).*)`, style: bold},
		{role: speech, pattern: `^• (.*)`},
		{role: chrome, pattern: `^\s+([▸└].*|Worked for .*)`, style: dim},
	},
	afterInterrupt: "/stop",
	escape:         " ",
}

var piBox = box{top: `^─{2}.*─$`, first: `^(.*)`, more: `^(.*)`, bottom: `^─{3}`, holdsCursor: true}

// Pi drives the Pi coding agent, which never asks before it runs a tool.
var Pi = &Profile{
	name: "Pi", command: "pi", login: "pi",
	modes:   map[agent.Mode]string{agent.ModeBypass: ""},
	boxes:   []box{piBox},
	reports: true,
	busy:    `^── ` + spinner,
	marks: []mark{
		{role: echo, pattern: `^ (\S.*)`, style: func(l looks) bool { return shaded(l) && !colored(l) && !bold(l) }},
		{role: chrome, pattern: `^\s+(\S.*)`, style: shaded},
		{role: chrome, pattern: `^ (\S.*)`, style: func(l looks) bool { return italic(l) && colored(l) }},
		{role: cancelled, pattern: `^ (Operation aborted)$`, style: colored},
		{role: failure, pattern: `^ (Error: .*)`, style: colored},
		{role: inset, pattern: `^ (.*)`},
	},
	plain: true, margin: 1,
	escape: `\`,
}

// Copilot drives GitHub Copilot CLI.
var Copilot = &Profile{
	name: "Copilot CLI", command: "copilot", login: "copilot login", approvals: true,
	modes:     map[agent.Mode]string{agent.ModeAsk: "", agent.ModePlan: "--plan", agent.ModeBypass: "--allow-all"},
	modeFlags: "--allow-all --allow-all-tools --yolo --plan --mode --autopilot",
	modeEnv:   "COPILOT_ALLOW_ALL",
	boxes:     []box{ruledBox},
	header:    1,
	status:    `^ [~/…]|^\s+┃$`,
	busy:      `^ [○◎◉●∙] \S|esc (?:interrupt|edit prompt)`,
	marks: []mark{
		{role: chrome, pattern: `^ ❯ (Th(?:inking|ought).*)`, style: italic},
		{role: echo, pattern: `^ ❯ (.*)`},
		{role: cancelled, pattern: `^ ● Operation cancelled by user$`},
		{role: failure, pattern: `^ ✗ (.*)`, style: func(l looks) bool { return l.end.Has(vt.Bold) }},
		{role: chrome, pattern: `^ ● (.*)`, style: func(l looks) bool { return bold(l) && l.lead.Fg() != vt.Indexed(4) }},
		// These look like a reply, and on a slow machine come after the next prompt.
		{role: chrome, pattern: `^ ● ((?:Started a fresh session\. Execution mode|MCP Servers reloaded: \d).*)`},
		{role: speech, pattern: `^ ● (.*)`},
	},
	gutter: `\s*┃$`, margin: 2, lags: true,
	interrupt: []string{ctrlC},
	escape:    `\`,
}

var geminiBox = box{
	top: `^─{8}`, reach: 5, first: `^ [>!*](?: (.*))?$`, more: `^(?:   (.*))?$`, holdsCursor: true,
	placeholder: `^Type your (?:message|shell command)`, shell: `^ !`,
}

// Gemini drives Gemini CLI.
var Gemini = &Profile{
	name: "Gemini CLI", command: "gemini", login: "gemini", approvals: true,
	modes: map[agent.Mode]string{
		agent.ModeAsk: "--approval-mode default", agent.ModeAcceptEdits: "--approval-mode auto_edit",
		agent.ModePlan: "--approval-mode plan", agent.ModeBypass: "--approval-mode yolo",
	},
	modeFlags: "-y --yolo --approval-mode",
	boxes:     []box{geminiBox},
	status:    `^ [^\s>]|^\s{24}`,
	busy:      `\(esc to cancel`, busyTitle: `^[✦✋⏲]`,
	queued: `^  Queued \(press ↑ to edit\):$`,
	marks: []mark{
		{role: echo, pattern: `^ > (.*)`},
		{role: cancelled, pattern: `^ℹ Request cancelled`},
		{role: failure, pattern: `^✕ (.*)`},
		{role: speech, pattern: `^✦ (.*)`},
		{role: chrome, pattern: `^  \S  (\S.*)`, style: bold},
		{role: inset, pattern: `^ {3,}\d+(?: (.*))?$`, style: grey}, // numbered code
		{role: inset, pattern: `^   ((?:\d+\.|[-*+]) .*)`},
	},
	pasteDelay: 120 * time.Millisecond,
	escape:     " ",
}

// A box that is indented further is a drawing in a reply.
var roundedBox = box{
	top: `^ ?[╭┌]`, first: `^\s*│ [>!›❯→](?: (.*?))?\s*│?$`, more: `^\s*│(.*?)\s*│?$`, bottom: `^ ?[╰└]─`,
	shell: `^\s*│ !`,
}

// Kimi drives Kimi Code CLI.
var Kimi = &Profile{
	name: "Kimi Code", command: "kimi", login: "kimi login", approvals: true,
	// Its auto never asks, and its yolo asks about what is risky. No flag overrides its configuration to ask.
	modes:     map[agent.Mode]string{agent.ModePlan: "--plan", agent.ModeAuto: "--yolo", agent.ModeBypass: "--auto"},
	modeFlags: "-y --yolo --auto --plan",
	boxes:     []box{roundedBox},
	status:    `^ {1,2}(?:[🌑-🌘]|` + spinner + `)`,
	busy:      `^ {1,2}(?:[🌑-🌘]|` + spinner + `)`,
	marks: []mark{
		{role: echo, pattern: `^ ✨ (.*)`},
		{role: chrome, pattern: `^ ● (.*)`, style: func(l looks) bool { return italic(l) && l.text.Fg() == l.lead.Fg() }},
		{role: chrome, pattern: `^ ● (?:Using|Used) (.*)`, style: func(l looks) bool { return bold(l) && colored(l) }},
		{role: chrome, pattern: `^ ● (.*)`, style: func(l looks) bool { return bold(l) && colored(l) && l.end.Has(vt.Dim) }},
		{role: speech, pattern: `^ ● (.*)`},
		{role: cancelled, pattern: `^   (Interrupted by user)$`, style: colored},
		{role: failure, pattern: `^   (Error: .*)`, style: colored},
	},
	margin: 1,
	escape: " ",
}

var barredBox = box{
	top: `^\s*(?:[^\s┃]|$)|^\s*┃ \S.*┃$`, first: `^\s*┃()(?:\s{8}.*)?$`, more: `^\s*┃(.*)`, bottom: `^\s*╹▀*`, labels: 1,
	placeholder: `^(?:Ask anything|Run a command)(?:…|\.\.\.)`, shell: `^\s*┃  Shell\b`, crops: true,
}

// OpenCode drives OpenCode, which asks before a tool only if its configuration says so.
var OpenCode = &Profile{
	name: "OpenCode", command: "opencode", login: "opencode auth login", approvals: true,
	modes:     map[agent.Mode]string{agent.ModePlan: "--agent plan", agent.ModeBypass: "--auto"},
	modeFlags: "--agent --auto",
	boxes:     []box{barredBox},
	busy:      `esc (?:again to )?interrupt|^\s*[■⬝]{8}`,
	dialogTop: `^[^┃]*$`,
	buttons:   `^\s*┃\s+(Allow once   Allow always   Reject|Confirm   Cancel)\b`,
	marks: []mark{
		{role: echo, pattern: `^  (┃)`, style: framed},
		{role: failure, pattern: `^  (┃)`, style: red},
		{role: chrome, pattern: `^  ┃`},
		{role: cancelled, pattern: `^     ▣ .* · interrupted$`},
		{role: chrome, pattern: `^     (?:▣ |` + spinner + `)`},
		{role: chrome, pattern: `^     (?:[+-] Thought|[$→←✱%◈◇⚙~✓↳] )`, style: tinted},
		{role: inset, pattern: `^     (.*)`},
	},
	gutter: `\s{2}┃[^┃]*┃$`, // a toast
	plain:  true, overlaps: true, margin: 2, breaksAfter: `/\-.,;:!?()[]{}`,
	interrupt: []string{esc, esc},
	escape:    " ",
}

// Custom drives any other program: one with a prompt, one with an input box like a known agent's,
// or one with neither.
var Custom = &Profile{
	name:   "The program",
	boxes:  []box{ruledBox, roundedBox, barredBox, geminiBox, piBox, codexBox},
	learns: true,
	status: `^\s{24}|^\s*(?:` + spinner + `|[🌑-🌘])|` + statusHint,
	busy:   `^[\s─]*(?:` + spinner + `|[🌑-🌘]|[○◎◉●] Loading)|` + stopHint,
	gutter: Copilot.gutter, queued: Gemini.queued, lags: true,
	dialogHeading: codexHeading,
	marks: []mark{
		{role: echo, pattern: `^\s*[>❯›✨│┃]\s+(.*?)(?:\s{3}.*)?$`, quotes: true},
		{role: echo, pattern: `^\s*(.*)`, quotes: true, style: shaded},
		{role: speech, pattern: `^ ?[●⏺•✦»] (.*)`},
		{role: chrome, pattern: `^\s*(?:[╭╰┌└]─|[┃▣✻⎿])`},
		{role: chrome, pattern: `^\s*(.*)`, style: func(l looks) bool { return dim(l) && l.end.Has(vt.Dim) }},
	},
	plain: true,
}

const stopHint = `(?i:\b(?:esc|ctrl.c) (?:again )?(?:to )?(?:interrupt|cancel|stop|edit prompt)\b)`

// statusHint is a stopHint as a status row has it and a sentence does not: as a phrase of its own,
// and after an ellipsis or a timer unless the key is Esc.
const statusHint = `(?:(?:…|\.{3}|\(\d+[hms]\b).*` + stopHint + `|(?:^\s*|\(|\S [·•] |\S\s{2,})(?i:esc (?:again )?(?:to )?(?:interrupt|cancel|stop)))` +
	`(?:$|[),]|\s[\s·•])`
