package sessions

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
)

// RuntimeConfig says whether new sessions may use a runtime.
type RuntimeConfig struct {
	Enabled bool `json:"enabled"`
}

// Runtimes are the enabled runtimes that start.
type Runtimes struct {
	Agents []*Runtime `json:"agents"`
}

// Runtime is an agent that sessions can run.
type Runtime struct {
	Runtime string         `json:"runtime"`
	Models  []RuntimeModel `json:"models"`
}

// RuntimeModel is a model on offer.
type RuntimeModel struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName"`
	Description string `json:"description,omitempty"`
}

func renderConfig(enabled map[string]bool, err error) (map[string]RuntimeConfig, error) {
	config := map[string]RuntimeConfig{}
	for runtime, on := range enabled {
		config[runtime] = RuntimeConfig{on}
	}
	return config, err
}

func (r routes) runtimes() {
	serve(r, r.op("GET /v1/config", "getRuntimeConfig", "Say which runtimes are enabled"),
		func(call, none) (map[string]RuntimeConfig, error) { return renderConfig(r.Sessions.Enabled()) })
	change := r.op("PATCH /v1/config", "changeRuntimeConfig", "Enable or disable runtimes")
	change.Description = "The body is any part of the reply, such as `{\"codex\": {\"enabled\": false}}`."
	serve(r, change, r.changeConfig)
	serve(r, r.op("GET /v1/agents", "listRuntimes", "List the enabled runtimes that start, with their models"), r.listRuntimes)
}

func (r routes) changeConfig(_ call, body map[string]any) (map[string]RuntimeConfig, error) {
	known, err := r.Sessions.Enabled()
	if err != nil {
		return nil, err
	}
	change := map[string]bool{}
	for runtime, value := range body {
		if _, ok := known[runtime]; ok {
			config, _ := value.(map[string]any)
			if change[runtime], ok = config["enabled"].(bool); !ok {
				return nil, invalid("%s.enabled must be true or false", runtime)
			}
		}
	}
	if len(change) == 0 {
		return nil, invalid("name at least one runtime of %q", slices.Sorted(maps.Keys(known)))
	}
	return renderConfig(r.Sessions.Enable(change))
}

func (r routes) listRuntimes(c call, _ none) (Runtimes, error) {
	enabled, err := r.Sessions.Enabled()
	if err != nil {
		return Runtimes{}, err
	}
	maps.DeleteFunc(enabled, func(_ string, on bool) bool { return !on })
	found := make([]*Runtime, len(enabled))
	var asking sync.WaitGroup
	for i, runtime := range slices.Sorted(maps.Keys(enabled)) {
		asking.Go(func() {
			models, err := r.Models(c.Context(), runtime)
			if err != nil {
				slog.Debug("a runtime is not listed; agentapi doctor says why", "runtime", runtime) // the error quotes its stderr
				return
			}
			found[i] = &Runtime{runtime, []RuntimeModel{}}
			for _, m := range models {
				found[i].Models = append(found[i].Models, RuntimeModel{m.ID, m.Name, m.Description})
			}
		})
	}
	asking.Wait()
	return Runtimes{slices.DeleteFunc(found, func(runtime *Runtime) bool { return runtime == nil })}, nil
}
