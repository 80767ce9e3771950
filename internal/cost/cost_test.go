package cost

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentapi/agentapi/internal/agent"
)

const sample = `{
  "my-model": {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75},
  "gpt-5.4": {"input": 1, "output": 2, "cache_read": 0, "cache_write": 0, "tiers": [
    {"input_tokens_above": 2000, "input": 100, "output": 0, "cache_read": 0, "cache_write": 0},
    {"input_tokens_above": 1000, "input": 10, "output": 0, "cache_read": 0, "cache_write": 0}]}
}
`

func load(t *testing.T, text string) (*Prices, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func costs(t *testing.T, p *Prices, call agent.Call, millionths float64) {
	t.Helper()
	if usd, priced := p.Price(call); !priced || math.Abs(usd*1e6-millionths) > 1e-6 {
		t.Errorf("%+v costs %v millionths (priced: %v), want %v", call, usd*1e6, priced, millionths)
	}
}

func input(model string, tokens int) agent.Call {
	return agent.Call{Model: model, Tokens: agent.Tokens{Input: tokens}}
}

func TestMatching(t *testing.T) {
	for model, rate := range map[string]float64{
		"claude-opus-4-5": 5, "Anthropic/Claude-Opus-4-5[1m]": 5, "claude-opus-4-20250514": 15, "claude-opus-5-5-x": 4,
		"gpt-4o-2024-05-13": 5, "gpt-4o-2024-08-06": 2.5, "a/b/gpt-5-mini-2025-08-07": 0.25, "gpt-5.4-pro-x": 30,
	} {
		costs(t, nil, input(model, 1), rate)
	}
	for _, model := range []string{"", "-", "mystery", "gpt-5.5-mini", "gpt-5.2-codex-nano-x", "gpt-4o-pro-20260101", "gpt-55", "o3x"} {
		if usd, priced := (*Prices)(nil).Price(input(model, 1)); priced || usd != 0 {
			t.Errorf("%q is priced at %v", model, usd)
		}
	}
}

func TestRatesAndTiers(t *testing.T) {
	call := agent.Call{Model: "claude-sonnet-4-5", Tokens: agent.Tokens{Input: 100_000, Output: 10, CacheRead: 99_000, CacheWrite: 1000}, CacheWriteHour: 400}
	short := 100_000*3 + 10*15 + 99_000*0.3 + 600*3.75 + 400*6
	costs(t, nil, call, short)
	call.Tokens.Input++
	costs(t, nil, call, 100_001*6+10*22.5+99_000*0.6+600*7.5+400*12)
	call.Unitemized = true
	costs(t, nil, call, short+3)
}

func TestWhoseFigureWins(t *testing.T) {
	p, err := load(t, sample)
	if err != nil {
		t.Fatal(err)
	}
	costs(t, p, input("gpt-5.4-2026-01-01", 1000), 1000)
	costs(t, p, input("gpt-5.4", 1001), 10_010)
	costs(t, p, input("gpt-5.4", 300_000), 30_000_000)
	costs(t, p, input("gpt-5.4-mini", 1), 0.75)
	for model, want := range map[string]float64{"my-model": 3, "o3": 1e6, "mystery": 1e6} {
		costs(t, p, agent.Call{Model: model, Tokens: agent.Tokens{Input: 1}, USD: new(1.0)}, want)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	want, _ := load(t, sample)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, text := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n\r\n"), strings.ToUpper(sample), wide} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	edit := func(old, text string) string { return strings.Replace(sample, old, text, 1) }
	for want, text := range map[string]string{
		`model "my-model": unknown key "inptu"`:    edit("input", "inptu"),
		`"output" is negative: -15`:                edit("15", "-15"),
		`"output" is too large`:                    edit("15", "1e300"),
		`"output" must be a number, not "15"`:      edit("15", `"15"`),
		`"output" must be a number, not null`:      edit("15", "null"),
		`"output" is missing`:                      edit(`"output": 15,`, ""),
		`"input" is given twice`:                   edit("output", "Input"),
		`"gpt-5.4" is given twice`:                 edit("my-model", "openai/GPT-5.4"),
		`tier 2: "input_tokens_above" is missing`:  edit(`"input_tokens_above": 1000,`, ""),
		`must be a whole number, not 272.5`:        edit("1000", "272.5"),
		`two tiers begin above 2000`:               edit("1000", "2000"),
		`"tiers" must be a list`:                   edit("3.75", `0, "tiers": {}`),
		`a model's id is empty`:                    edit("my-model", "x/"),
		`line 2 is not valid JSON`:                 edit("0.3", "0,3"),
		`line 1 is not valid JSON: unexpected end`: "",
		`expected an object`:                       "[]",
		`larger than 1 MiB`:                        sample + strings.Repeat(" ", maxFile),
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "prices.json") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTotal(t *testing.T) {
	noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	at := func(minutes time.Duration, call agent.Call) agent.Call {
		call.Time = noon.Add(minutes * time.Minute).In(time.FixedZone("", 5*3600+1800))
		return call
	}
	got := (*Prices)(nil).Total(
		[]agent.Call{at(60, input("o3", 1e6)), at(61, input("mystery", 7))},
		[]agent.Call{at(0, input("o3", 1e6)), at(59, input("o1", 1e6))},
	)
	want := Cost{
		Sum{19, TokenCounts{Input: 3e6 + 7}, 4},
		[]ModelCost{
			{"o1", Sum{15, TokenCounts{Input: 1e6}, 1}, true},
			{"o3", Sum{4, TokenCounts{Input: 2e6}, 2}, true},
			{"mystery", Sum{0, TokenCounts{Input: 7}, 1}, false},
		},
		[]HourCost{{noon, 17}, {noon.Add(time.Hour), 2}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample), "my-model", uint32(5000))
	f.Fuzz(func(t *testing.T, data []byte, model string, tokens uint32) {
		p, err := parse(data)
		if err != nil {
			return
		}
		total := p.Total([]agent.Call{input(model, int(tokens))})
		if _, err := json.Marshal(total); err != nil || total.USD < 0 || !json.Valid(data) {
			t.Fatalf("%q gives %+v, %v", data, total, err)
		}
	})
}
