package e2e

import (
	"debug/buildinfo"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

const module = "github.com/agentapi/agentapi/"

// anyModule lets a package import whatever it needs from outside the project.
const anyModule = "*"

const driver = "agent agent/logfile agent/stdio proc jsonrpc vt mcpconfig " + anyModule

// mayImport says, for each package, what its code may import besides the standard library: our
// packages by exact name, without "internal/", and other modules by prefix. Tests are free.
var mayImport = map[string]string{
	"proc":           anyModule,
	"vt":             anyModule,
	"store":          "atomicfile " + anyModule,
	"agent":          "mcpconfig proc",
	"shell":          "proc",
	"workspace":      "proc golang.org/x/net/html golang.org/x/sys/unix",
	"client":         "sse",
	"atomicfile":     "",
	"sse":            "",
	"schema":         anyModule,
	"inproc":         "client",
	"jsonrpc":        "",
	"access":         "",
	"mcpconfig":      "atomicfile " + anyModule,
	"update":         "atomicfile " + anyModule,
	"metrics":        "access agent cost session store webhook " + anyModule,
	"webhook":        "agent cost session store " + anyModule,
	"cost":           "agent golang.org/x/text",
	"agent/stdio":    "agent proc",
	"agent/logfile":  "agent proc",
	"agent/claude":   driver,
	"agent/demo":     driver,
	"agent/acp":      driver,
	"agent/codex":    driver,
	"agent/opencode": driver,
	"agent/pi":       driver,
	"agent/tui":      driver,
	"agent/catalog":  "agent mcpconfig proc agent/claude agent/demo agent/acp agent/codex agent/opencode agent/pi agent/tui",
	"session":        "access agent cost mcpconfig proc schema store workspace github.com/google/uuid",

	"server":           "access server/chat server/reference " + anyModule,
	"server/chat":      "",
	"server/reference": "golang.org/x/net/html",
	"api":              "access agent api/a2a api/conversation delegate api/mcp api/sessions api/wire client inproc metrics server session webhook " + anyModule,
	"delegate":         "agent client",
	"api/mcp":          "delegate client github.com/modelcontextprotocol/go-sdk",
	"api/a2a":          "delegate client github.com/a2aproject/a2a-go",
	"api/wire":         "access mcpconfig server session shell store workspace " + anyModule,
	"api/sessions":     "access agent api/wire cost server session store workspace " + anyModule,
	"api/conversation": "access agent api/wire cost mcpconfig session shell store server webhook workspace " + anyModule,
	"app":              "access agent agent/catalog api api/conversation delegate client cost fleet fleet/node inproc mcpconfig metrics proc server session shell store web webhook workspace github.com/google/uuid golang.org/x/term",
	"console":          "agent client sse golang.org/x/term",
	"cli":              "access agent agent/catalog api api/conversation api/mcp api/sessions app client console fleet fleet/node server session update webhook workspace " + anyModule,
	"web":              "",
	"fleet":            "github.com/nats-io/nats.go",
	"fleet/node":       "access api/sessions client fleet inproc session sse github.com/nats-io/nats.go",
	"fleet/hub":        "access agent api api/sessions fleet session " + anyModule,
	"cmd/agentapi-hub": "cli fleet/hub",
	"cmd/agentapi":     "cli",

	"agent/agenttest": "agent proc " + anyModule,
	"lab":             "lab/model " + anyModule,
	"lab/model":       "",

	"scripts/typecheck": "golang.org/x/tools",
}

func checkImport(pkg, imported string) error {
	allowed := strings.Fields(mayImport[pkg])
	ours, isOurs := strings.CutPrefix(imported, module)
	host, _, _ := strings.Cut(imported, "/")
	switch {
	case isOurs && slices.Contains(allowed, strings.TrimPrefix(ours, "internal/")):
	case !strings.Contains(host, "."):
	case !isOurs && slices.Contains(allowed, anyModule):
	case !isOurs && slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(imported+"/", prefix+"/") }):
	default:
		return fmt.Errorf("%s may not import %s", pkg, imported)
	}
	return nil
}

// The files are parsed one by one so that those for other systems count too.
func TestImportDirections(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	must(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if base := entry.Name(); entry.IsDir() && name != "." && (base[0] == '.' || base == "testdata" || base == "node_modules") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		pkg := strings.TrimPrefix(path.Dir(name), "internal/")
		if _, ruled := mayImport[pkg]; !ruled {
			t.Errorf("%s has no rule in mayImport", name)
			return nil
		}
		seen[pkg] = true
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if err := checkImport(pkg, strings.Trim(spec.Path.Value, `"`)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return nil
	}))
	expect(t, "the packages found", seen, obj{"session": true, "cmd/agentapi": true})
}

// These hold however the table grows.
func TestImportRulesKeepTheLayers(t *testing.T) {
	t.Parallel()
	forbid := func(pkg, imported string) {
		t.Helper()
		if checkImport(pkg, imported) == nil {
			t.Errorf("the rules let %s import %s", pkg, imported)
		}
	}
	top := func(pkg string) string { return strings.Split(pkg, "/")[0] }
	forTests := func(pkg string) bool { return top(pkg) == "lab" || pkg == "agent/agenttest" }
	isDriver := func(pkg string) bool {
		return path.Dir(pkg) == "agent" && pkg != "agent/catalog" && pkg != "agent/stdio" && pkg != "agent/logfile" && !forTests(pkg)
	}
	for pkg := range mayImport {
		for other := range mayImport {
			if isDriver(other) && pkg != "agent/catalog" ||
				forTests(other) && !forTests(pkg) ||
				slices.Contains([]string{"store", "proc", "server"}, top(pkg)) && top(other) != top(pkg) && (pkg != "server" || other != "access") && other != "atomicfile" ||
				other == "agent/catalog" && pkg != "app" && pkg != "cli" ||
				slices.Contains([]string{"api/mcp", "api/a2a", "console", "delegate"}, pkg) && slices.Contains([]string{"session", "store", "server"}, other) ||
				pkg == "agent" && other != "proc" && other != "mcpconfig" ||
				isDriver(pkg) && !slices.Contains(strings.Fields(driver), other) ||
				pkg == "session" && (top(other) == "server" || top(other) == "api") {
				forbid(pkg, module+"internal/"+other)
			}
		}
	}
	forbid("session", "github.com/danielgtaylor/huma/v2")
}

// It would cost every server some 5 MiB. The table cannot say this, since many packages may import any module.
func TestOnlyTheHubLinksNATSServer(t *testing.T) {
	t.Parallel()
	info, err := buildinfo.ReadFile(lab.Binary(t))
	must(t, err)
	linked := info.String()
	expect(t, "the modules of agentapi", linked, containing("github.com/nats-io/nats.go"))
	expect(t, "the modules of agentapi", linked, not(containing("github.com/nats-io/nats-server")))
}
