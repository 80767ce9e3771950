package webhook

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	texttemplate "text/template"
	"time"
	"unicode/utf8"
)

func sample(prompt string) event {
	return event{
		ID: "e1", Type: taskCompleted, CreatedAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Instance: Instance{ID: "box", Port: 3284},
		Data: encode(map[string]any{
			"prompt": prompt, "id": 4, "errors": []string{"a", "b", "c"}, "cost": map[string]any{"usd": 0.4251, "calls": 12_000_000},
		}),
	}
}

func rendered(t *testing.T, text string, e event) string {
	t.Helper()
	parsed, err := parseTemplate(text)
	must(t, err)
	body, err := parsed.render(e)
	must(t, err)
	return string(body)
}

func TestPlainTemplatesAgreeWithTextTemplate(t *testing.T) {
	e := sample("hello world")
	var data any
	must(t, json.Unmarshal(e.Data, &data))
	fields := map[string]any{"ID": e.ID, "Type": e.Type, "CreatedAt": e.CreatedAt, "Instance": e.Instance, "Data": data}
	for _, text := range []string{
		`{{.ID}} {{- " x " -}} {{.Instance.ID}}:{{.Instance.Port}} {{/* no */}}{{$.Data.id}}`,
		`{{if eq .Type "x" "task.completed"}}a{{else}}b{{end}}{{if .Data.nope}}c{{else if not .ID}}d{{else}}e{{end}}`,
		`{{with .Data.cost}}{{printf "%.2f" .usd}} {{$.ID}}{{end}}{{with $x := .Data.nope}}{{$x}}{{else}}none{{end}}`,
		`{{range $i, $e := .Data.errors}}{{if $i}},{{end}}{{$e}}{{.}}{{end}}{{range .Data.nope}}x{{else}}y{{end}}`,
		`{{range .Data.errors}}{{if eq . "a"}}{{continue}}{{end}}{{.}}{{break}}{{end}}{{range $k, $v := .Data.cost}}{{$k}}{{end}}`,
		`{{$last := ""}}{{range $e := .Data.errors}}{{$last = $e}}{{end}}{{$last}}{{if true}}{{$last := 1}}{{end}}{{$last}}`,
		`{{.Data.prompt | printf "%s-%5s|%q" .ID .ID | len}} {{slice .Data.prompt 1 4}} {{index .Data.errors 1}} {{(index .Data "cost").usd}}`,
		`{{or .Data.nope "else"}} {{and .ID 0}} {{lt 1 2}} {{ge .Data.id 4.0}} {{ne .ID "e1"}} {{gt "b" "a"}} {{print 1 2 "a" true}}`,
		`{{.CreatedAt.Format "15:04"}} {{.CreatedAt.UTC.Unix}} {{urlquery .Data.prompt}} {{html "<a>"}} {{js "it's"}}`,
	} {
		var want strings.Builder
		must(t, texttemplate.Must(texttemplate.New("").Parse(text)).Execute(&want, fields))
		if got := rendered(t, text, e); got != want.String() {
			t.Errorf("%s gives %q, want %q", text, got, want.String())
		}
	}
}

func TestValuesFitTheirPlaceInJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": "\"{{.Data.prompt}}\\", "b": {{.Data.prompt}}}`:                        `{"a": "\"é\"\n\\", "b": "é\"\n"}`,
		`[{{.Data.id}}, {{.Data.errors}}, {{.Data.nope.deeper}}, "{{.Data.nope}}"]`:   `[4, ["a","b","c"], null, ""]`,
		`["{{.Data.cost.calls}} {{printf "%d" .Data.id}}", {{.CreatedAt}}]`:           `["12000000 4", "2026-01-02T03:04:05Z"]`,
		`[{{json .Data.prompt}}, "{{js .Data.prompt}}", "{{json .Data.errors}}"]`:     `["é\"\n", "é\"\n", "[\"a\",\"b\",\"c\"]"]`,
		`{{if .Data.id}}["{{slice .Data.prompt 0 2}}{{slice .ID 0 99}}"]{{end}}`:      `["é\"e1"]`,
		`{"{{.Data.prompt}}": "{{.Instance.workspace_url}}{{.Status}}{{.ServerID}}"}`: `{"é\"\n": ""}`,
	} {
		if got := rendered(t, text, sample("é\"\n")); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestSettingsFromAFileWithABOMAndCRLF(t *testing.T) {
	saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	e := sample(`"`)
	for _, text := range []string{"{\n\"a\": \"{{.Data.prompt}}\"}\n", "one\n{{.ID}}"} {
		if got, want := rendered(t, saved(text), e), rendered(t, text, e); got != want {
			t.Errorf("%q gives %q, want %q", saved(text), got, want)
		}
	}
	synctest.Test(t, func(t *testing.T) { // one time for both signatures
		signed := func(secret string) string {
			request := httptest.NewRequest(http.MethodPost, "/", nil)
			sign(request, secret, e, nil)
			return request.Header.Get("X-AgentAPI-Signature-256")
		}
		if signed(saved("hush\n")) != signed("hush") {
			t.Error("the signatures differ")
		}
	})
}

func TestTemplatesThatCannotWorkAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{{.RunID}}`: "no field .RunID", `{{if .Data.x}}{{$.Instance.Nope}}{{end}}`: "no field .Nope",
		`{{range .Data.x}}{{break}}{{$.Nope}}{{end}}`: "no field .Nope", `{{.ID.x}}`: "no field .x", `{{.CreatedAt.Add 1}}`: ".Add",
		`{{.ID`: "unclosed", `{{upper .ID}}`: "not defined", `{{not 1 2}}`: "2 arguments", `{{.ID 1}}`: "not a function",
		`{{define "a"}}x{{end}}y`: "not supported", `{{template "a"}}`: "not supported", `{{range .ID}}{{end}}`: "not a list",
		`{"a": "{{.ID}}}`: "not valid JSON", `["\{{.ID}}"]`: "backslash", strings.Repeat("x", 17<<10): "longer",
		`{{$x := "xx"}}` + strings.Repeat(`{{$x = print $x $x}}`, 30): "more than 1 MiB",
	} {
		if _, err := parseTemplate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives the error %v, want %q", text, err, want)
		}
	}
	loops, err := parseTemplate(strings.Repeat(`{{range $.Data.errors}}`, 30) + strings.Repeat(`{{end}}`, 30))
	must(t, err)
	if _, err := loops.render(sample("")); err == nil {
		t.Error("3^30 rounds were run")
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add(`{"a": "{{.Data.prompt}}", "b": {{printf "%q" .Data.prompt}}}`, `", "c": "`)
	f.Add(`{{range $i, $e := .Data.errors}}{{slice $e $i 1e300 | printf "%5d%v" 1i}}{{else}}{{index . -1 nil}}{{end}}`, "\\")
	f.Add(`[{{with $x := .Instance}}{{$x = .Port}}{{lt $x $.CreatedAt.Unix}}{{end}}]`, "\x00\u2028")
	fixed, err := parseTemplate(`{"in": "<{{.Data.prompt}}>", "out": {{.Data.prompt}}}`)
	must(f, err)
	f.Fuzz(func(t *testing.T, text, prompt string) {
		if parsed, err := parseTemplate(text); err == nil {
			if body, err := parsed.render(sample(prompt)); err == nil && len(body) > maxBodyBytes {
				t.Errorf("it made %d bytes", len(body))
			}
		}
		var got map[string]string
		body, err := fixed.render(sample(prompt))
		must(t, err)
		must(t, json.Unmarshal(body, &got))
		if utf8.ValidString(prompt) && !reflect.DeepEqual(got, map[string]string{"in": "<" + prompt + ">", "out": prompt}) {
			t.Errorf("%q became %s", prompt, body)
		}
	})
}

func TestPlainTextMayNotPassForJSON(t *testing.T) {
	const built = `{{printf "{\"text\":\"%s\"}" .Data.prompt}}`
	for text, want := range map[string]error{
		built: errUnescaped, `{{"["}}{{.Data.prompt}}]`: errUnescaped, " \ufeff{\"a\":\"{{.Data.prompt}}\"}": errUnescaped,
		`{{if .Data.prompt}}` + built + `{{end}}`:                     errUnescaped,
		`{{if ne .Type "task.failed"}}ok{{else}}` + built + `{{end}}`: errUnescaped,
		`{{json .Data}}{{.Data.prompt}}`:                              errUnescaped,
		`{{json .Data | printf "[%s, \"%s\"]" .Data.prompt}}`:         errUnescaped,
		"{{json .}}\n": nil, `{{$d := .Data}}{{if .Data.id}}{{$d | json}}{{end}}`: nil,
		`{{.Type}} {{json .Data}}`: nil, `{{if .Data.id}}a{{else}}b{{end}} {{.Data}}`: nil,
	} {
		if _, err := parseTemplate(text); !errors.Is(err, want) {
			t.Errorf("%s gives the error %v, want %v", text, err, want)
		}
	}
}

func TestAnInputThatWasCutHasNoKeys(t *testing.T) {
	const text = `["{{.Data.input.file_path}}", {{.Data.input.a.b}}, "{{range .Data.input}}x{{else}}none{{end}}"]`
	cut := event{Data: encode(map[string]string{"input": `{"file_path": "a.g`})}
	if got := rendered(t, text, cut); got != `["", null, "none"]` {
		t.Errorf("it gives %s", got)
	}
}
