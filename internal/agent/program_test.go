package agent

import (
	"regexp"
	"strings"
	"testing"
)

func TestProgramIsFoundAndShownWithNoSecret(t *testing.T) {
	p := Program{Command: "pi", Names: regexp.MustCompile(`^pi(@.*)?$`), ValueFlags: []string{"--name"}}
	for _, c := range []struct{ line, found, shown string }{
		{"/opt/pi --name x", "/opt/pi", "/opt/pi"},
		{"pi pi", "pi", "pi"},
		{"/usr/bin/npx -y -p @scope/pi@1 pi -p", "/usr/bin/npx -y -p @scope/pi@1 pi", "/usr/bin/npx -y -p @scope/pi@1 pi"},
		{"pnpm dlx @scope/pi", "pnpm dlx @scope/pi", "pnpm dlx @scope/pi"},
		{"./run.sh --name pi", "", "pi"},
		{"env HOME=/home/pi KEY=secret pi", "env HOME=/home/pi KEY=secret pi", "pi"},
		{"vault --token secret -- /opt/pi", "vault --token secret -- /opt/pi", "pi"},
		{"npx --otp 123456 pi", "npx --otp 123456 pi", "pi"},
		{"npx -psecret pi", "npx -psecret pi", "pi"},
		{"/a;b/pi", "/a;b/pi", "pi"},
	} {
		words := p.In(strings.Fields(c.line))
		if found, shown := strings.Join(words, " "), p.Shown(words); found != c.found || shown != c.shown {
			t.Errorf("%s: found %q and shown %q, want %q and %q", c.line, found, shown, c.found, c.shown)
		}
	}
}
