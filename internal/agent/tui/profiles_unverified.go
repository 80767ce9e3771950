package tui

// The profiles in this file follow captured screens, and have not been run with the real agents.

// Aider drives Aider.
var Aider = &Profile{
	name: "Aider", command: "aider",
	prompt: `^(?:[a-z-]+ ?)?(?:multi)?>`,
	busy:   `^\s*[░█]+\s+\S`,
	marks: []mark{
		{role: aside, pattern: `^─{8}|^Tokens: \S+ sent|^Cost: \$|^\s*[░█]+\s+\S|\(Y\)es/\(N\)o`},
		{role: failure, pattern: `^litellm\.\w+Error: `},
		{role: cancelled, pattern: `^\^C again to exit`},
	},
	plain:  true,
	escape: `\`,
}

// Goose drives Goose.
var Goose = &Profile{
	name: "Goose", command: "goose", login: "goose configure",
	prompt: `^(?:\( O\)>|🪿)`,
	busy:   `^[◐◓◑◒] `,
	marks:  []mark{{role: aside, pattern: `^[◐◓◑◒] |^─── .* ─{3}|^Context: [○●]`}},
	plain:  true,
}

// AmazonQ drives the Amazon Q Developer CLI.
var AmazonQ = &Profile{
	name: "Amazon Q", command: "q", login: "q login",
	prompt: `^(?:\[[\w-]+\] )?(?:\d+% )?!?>`,
	busy:   `^` + spinner,
	marks: []mark{
		{role: chrome, pattern: `^🛠|^ [⋮●↳]|^Allow this action\?|^> [ynt]$|^` + spinner},
		{role: failure, pattern: `^Amazon Q is having trouble`},
		{role: speech, pattern: `^> ()`},
	},
	escape: `\`,
}

// Amp drives Sourcegraph's Amp.
var Amp = &Profile{
	name: "Amp", command: "amp", login: "amp login",
	boxes: []box{{top: `^╭─`, first: `^│(.*?)\s*│?$`, more: `^│(.*?)\s*│?$`, bottom: `^╰─`}},
	busy:  stopHint,
	marks: []mark{
		{role: echo, pattern: `^  (┃)`},
		{role: chrome, pattern: `^  (?:[✓✗]|` + spinner + `) |^\s{24}`},
		{role: inset, pattern: `^  (.*)`},
	},
	plain: true, margin: 2,
	escape: `\`,
}

// Auggie drives Augment's Auggie.
var Auggie = &Profile{
	name: "Auggie", command: "auggie", login: "auggie login",
	boxes:  []box{withPlaceholder(roundedBox, `^Try '.*' or type / for commands`)},
	status: `^ ` + spinner,
	busy:   `^ ` + spinner,
	marks: []mark{
		{role: echo, pattern: `^ ?[›>] (.*)`},
		{role: speech, pattern: `^ [»●] (.*)`},
	},
	result: `^   ⎿`,
	escape: `\`,
}

// Cursor drives the Cursor CLI.
var Cursor = &Profile{
	name: "Cursor CLI", command: "cursor-agent", login: "cursor-agent login",
	boxes: []box{{
		top: `^ ┌─`, first: `^ │ →(?: (.*?))?(?:\s+ctrl\+c to stop)?\s*│?$`, more: `^ │(.*?)\s*│?$`, bottom: `^ └─`,
		placeholder: `^(?:Plan, search, build anything|Add a follow-up)$`,
	}},
	status: `^  [⬡⬢] `,
	busy:   `^  [⬡⬢] `,
	marks: []mark{
		{role: echo, pattern: `^ │ (.*?)\s*│?$`, quotes: true},
		{role: chrome, pattern: `^ [┌│└]|^  [⬡⬢] `},
		{role: inset, pattern: `^  (.*)`},
	},
	plain: true, margin: 2,
	interrupt: []string{ctrlC},
	escape:    `\`,
}

func withPlaceholder(b box, placeholder pattern) box {
	b.placeholder = placeholder
	return b
}
