package logfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

func add(t agenttest.T, path, text string) {
	t.Helper()
	agenttest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	agenttest.Must(t, err)
	_, err = file.WriteString(text)
	agenttest.Must(t, err)
	agenttest.Must(t, file.Close())
}

// gained joins what a Read gives, or is "rewound".
func gained(r *logfile.Reader) string {
	var text strings.Builder
	if r.Read(func(line proc.Frame) { text.Write(line.Data) }) {
		text.WriteString("rewound")
	}
	return text.String()
}

func TestEachLineComesOnceHoweverItIsWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	rapid.Check(t, func(t *rapid.T) {
		agenttest.Must(t, os.RemoveAll(path))
		file, want := "\ufeff", ""
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 300, 40_000}), 0, 6).Draw(t, "sizes") {
			line := fmt.Sprintf(`{"%d":"%s"}`, i, strings.Repeat("é", size))
			file, want = file+line+rapid.SampledFrom([]string{"\n", "\r\n", "\n\n", "\nnot JSON\n"}).Draw(t, "end"), want+line
		}
		r := logfile.NewReader(path)
		got := gained(r)
		for file += `{"unended":1}`; file != ""; got += gained(r) {
			n := rapid.IntRange(1, len(file)).Draw(t, "written")
			add(t, path, file[:n])
			file = file[n:]
		}
		agenttest.Equal(t, "lines", got+gained(r), want)
	})
}

func TestAFileThatIsReplacedOrCut(t *testing.T) {
	changes := map[string]func(path string){
		"replaced": func(path string) {
			write(t, path+".new", "{\"a\":1}\n{\"c\":3}\n")
			agenttest.Must(t, os.Rename(path+".new", path))
		},
		"cut":           func(path string) { write(t, path, "{}\n") },
		"cut and grown": func(path string) { write(t, path, "{\"a\":1}\n{\"longer\":3}\n") },
	}
	for name, change := range changes {
		path := filepath.Join(t.TempDir(), "log")
		write(t, path, "{\"a\":1}\n")
		r := logfile.NewTail(path)
		add(t, path, "{\"b\":2}\n")
		agenttest.Equal(t, "the tail", gained(r), `{"b":2}`)
		change(path)
		agenttest.Equal(t, name, gained(r), "rewound")
		data, err := os.ReadFile(path)
		agenttest.Must(t, err)
		agenttest.Equal(t, name, gained(r), strings.ReplaceAll(string(data), "\n", ""))
	}
}
