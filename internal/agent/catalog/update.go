package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/proc"
)

const updateTimeout = 5 * time.Minute

// Updater returns a function that has the agent of a command update itself.
func (a Agent) Updater(command, dir string, env []string) (func(context.Context) error, error) {
	if a.UpdateArgs == nil {
		return nil, fmt.Errorf("%s cannot update itself: drop --update-agent", a.Name)
	}
	if !slices.Contains(a.Commands, filepath.Base(command)) {
		return nil, fmt.Errorf("--update-agent cannot update %s through %q: run %s directly, or drop the flag", a.Name, command, a.Commands[0])
	}
	spec := proc.Spec{Argv: append([]string{command}, a.UpdateArgs...), Dir: dir, Env: env}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, updateTimeout)
		defer cancel()
		_, exit, err := proc.Output(ctx, spec)
		if err == nil && exit.Code != 0 {
			err = fmt.Errorf("%s", exit)
		}
		return err
	}, nil
}
