package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/console"
)

const tokensPath = "/v1/tokens"

func tokenCommand() *cobra.Command {
	var server remote
	cmd := &cobra.Command{
		Use:               "token",
		Short:             "Manage the scoped tokens of a running server",
		Args:              cobra.NoArgs,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return fromEnvironment(cmd.Flags()) },
	}
	server.addFlags(cmd.PersistentFlags())
	cmd.AddCommand(createTokenCommand(&server), &cobra.Command{
		Use:   "list",
		Short: "List the tokens in force",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return listTokens(cmd, server) },
	}, &cobra.Command{
		Use:   "revoke ID",
		Short: "Revoke a token, and end its open streams",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := tokensPath + "/" + url.PathEscape(args[0])
			return explain(server.client().Do(cmd.Context(), http.MethodDelete, path, nil, &sessions.TokenRevoked{}))
		},
	})
	return cmd
}

func createTokenCommand(server *remote) *cobra.Command {
	var scopes []string
	var session string
	var life time.Duration
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a token and print it; it cannot be shown again",
		Example: "  agentapi token create chat-bot --scopes read,send,approve --expires 720h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not make a token that is wider than was meant.
			if cmd.Flags().Changed("session") && session == "" || cmd.Flags().Changed("expires") && life <= 0 {
				return errors.New("--session must name a session and --expires be positive: give them values, or leave them out")
			}
			wish := map[string]any{"name": args[0], "scopes": strings.Fields(strings.ToLower(strings.Join(scopes, " "))), "sessionId": session}
			if life > 0 {
				wish["expiresAt"] = time.Now().Add(life)
			}
			var made sessions.NewToken
			if err := server.client().Do(cmd.Context(), http.MethodPost, tokensPath, wish, &made); err != nil {
				return explain(err)
			}
			cmd.PrintErrln("Token", console.Printable(made.ID), "is made. Keep it now: it cannot be shown again.")
			_, err := fmt.Fprintln(cmd.OutOrStdout(), console.Printable(made.Secret))
			return err
		},
	}
	cmd.Flags().StringSliceVar(&scopes, "scopes", []string{string(access.Read)}, "of read, send, approve, terminal and admin")
	cmd.Flags().StringVar(&session, "session", "", "the only session that it may use")
	cmd.Flags().DurationVar(&life, "expires", 0, "how long it lasts, such as 24h (default: until it is revoked)")
	return cmd
}

func listTokens(cmd *cobra.Command, server remote) error {
	var list sessions.TokenList
	if err := server.client().Do(cmd.Context(), http.MethodGet, tokensPath, nil, &list); err != nil {
		return explain(err)
	}
	rows := [][]string{{"ID", "NAME", "SCOPES", "SESSION", "EXPIRES"}}
	for _, t := range list.Tokens {
		expires := "never"
		if !t.ExpiresAt.IsZero() {
			expires = clock(t.ExpiresAt)
		}
		rows = append(rows, []string{t.ID, t.Name, strings.Trim(fmt.Sprint(t.Scopes), "[]"), cmp.Or(t.SessionID, "all"), expires})
	}
	return console.PrintTable(rows)
}
