package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/update"
)

type updateFlags struct {
	check, force bool
	releaseURL   string
}

func updateCommand() *cobra.Command {
	var o updateFlags
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Replace this binary with the latest release",
		Long: "Replace this binary with the latest release, after verifying its SHA-256 against the release's checksums.txt.\n\n" +
			"A running server keeps its version until you restart it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := fromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			ctx, restoreSignals := app.OnStopSignal()
			defer restoreSignals()
			result, err := o.run(ctx)
			if err != nil && ctx.Err() != nil {
				return errors.New("interrupted: the binary is unchanged")
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), result)
			return err
		},
	}
	cmd.Flags().BoolVar(&o.check, "check", false, "only say whether there is a newer release")
	cmd.Flags().BoolVar(&o.force, "force", false, "install the latest release even if it is not newer")
	cmd.Flags().StringVar(&o.releaseURL, "release-url", update.ReleaseURL, "the releases page to update from, or a mirror of it")
	return cmd
}

func (o updateFlags) run(ctx context.Context) (result string, err error) {
	if o.releaseURL == "" {
		return "", errors.New("this build has no release source: update it the way that you installed it, or name a releases page with --release-url")
	}
	source, err := update.NewSource(o.releaseURL)
	if err != nil {
		return "", err
	}
	latest, err := source.Latest(ctx)
	if err != nil {
		return "", err
	}
	if o.check || !o.force {
		current, err := update.ParseVersion(Version)
		if err != nil {
			return "", fmt.Errorf("this build cannot be compared with %s, as %w: --force installs that release anyway", latest.Version, err)
		}
		switch order := current.Compare(latest.Version); {
		case order == 0:
			return fmt.Sprintf("agentapi %s is up to date.", current), nil
		case order > 0:
			return fmt.Sprintf("agentapi %s is newer than the latest release, %s.", current, latest.Version), nil
		case o.check:
			return fmt.Sprintf("agentapi %s is available; this is %s.", latest.Version, current), nil
		}
	}
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find the binary: %w", err)
	}
	path, err := source.Install(ctx, latest, self)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Updated %s from %s to %s. Restart running servers to use it.", path, Version, latest.Version), nil
}
