package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/client"
)

// remote has the flags that name a running server.
type remote struct{ url, token, key string }

func (r *remote) addFlags(f *pflag.FlagSet) {
	f.StringVarP(&r.url, "url", "u", "localhost:3284", "the server")
	r.addSecretFlags(f)
}

func (r *remote) addSecretFlags(f *pflag.FlagSet) {
	f.StringVar(&r.token, "api-token", "", "the server's token")
	f.StringVar(&r.key, "api-key", "", "the server's key")
}

func (r remote) client() *client.Client {
	if !strings.Contains(r.url, "://") {
		r.url = "http://" + r.url
	}
	return &client.Client{URL: r.url, Token: cmp.Or(r.key, r.token)}
}

// command makes a command that calls the server. Of its flags only the server's have variables.
func (r *remote) command(cmd *cobra.Command, run func(context.Context, *client.Client, []string) error) *cobra.Command {
	r.addFlags(cmd.Flags())
	cmd.SetFlagErrorFunc(flagError)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := fromEnvironment(cmd.Flags(), "url", "api-token", "api-key"); err != nil {
			return err
		}
		return explain(run(cmd.Context(), r.client(), args))
	}
	return cmd
}

// explain words the error of a call to a server, if there is one.
func explain(err error) error {
	if _, ok := errors.AsType[*client.Error](err); ok {
		return fmt.Errorf("the server refused: %w", err)
	} else if _, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the server (%w): start it, or give its address with --url", err)
	}
	return err
}
