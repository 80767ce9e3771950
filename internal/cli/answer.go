package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/console"
)

type answerFlags struct {
	requestID, text string
	values          []string
}

func answerCommand() *cobra.Command {
	var o answerFlags
	cmd := &cobra.Command{
		Use:   "answer [SESSION] [allow | deny | OPTION]",
		Short: "Answer what an agent of a running server is waiting for",
		Long: "Answer the oldest pending request of a session. OPTION is an option's number or ID.\n\n" +
			"With no answer given it asks on the terminal, or else prints the request and fails.",
		Example: "  agentapi answer\n  agentapi answer 3cc660e1 deny --text 'Use make'\n  agentapi answer --set language=Go --set name=shop",
		Args:    cobra.MaximumNArgs(2),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return noneEmpty(cmd.Flags(), "request") },
	}
	cmd.Flags().StringVar(&o.requestID, "request", "", "answer only the request with this ID")
	cmd.Flags().StringVar(&o.text, "text", "", "feedback for the agent, where the request takes it")
	cmd.Flags().StringArrayVar(&o.values, "set", nil, "QUESTION=ANSWER, by the question's ID; repeat it for more")
	return new(remote).command(cmd, o.answer)
}

// minPrefix keeps an option's number from being taken for a session.
const minPrefix = 4

func (o *answerFlags) answer(ctx context.Context, c *client.Client, args []string) error {
	all, err := allSessions(ctx, c)
	if err != nil {
		return err
	}
	var prefix string
	if len(args) == 2 || len(args) == 1 && len(args[0]) >= minPrefix &&
		slices.ContainsFunc(all, func(s client.Session) bool { return strings.HasPrefix(s.ID, args[0]) }) {
		prefix, args = args[0], args[1:]
	} else if all = slices.DeleteFunc(all, func(s client.Session) bool { return s.Attention != "request" }); len(all) == 0 {
		return errors.New("no session is waiting for an answer")
	} else if len(all) > 1 {
		return fmt.Errorf("%d sessions are waiting for an answer: name one of `agentapi ls`", len(all))
	}
	s, err := chooseSession(all, prefix)
	if err != nil {
		return err
	}
	request, err := o.pending(ctx, c, s.ID)
	if err != nil {
		return err
	}
	d, err := o.decision(ctx, request, args)
	if err != nil {
		return err
	}
	d.Text = o.text
	if err := d.Send(ctx, c, s.ID, request.ID); err != nil {
		return err
	}
	console.Note("Answered in the session %s: %s", shortID(s.ID), console.Brief(request.Title))
	return nil
}

func (o *answerFlags) pending(ctx context.Context, c *client.Client, sessionID string) (client.Request, error) {
	var list struct{ Requests []client.RequestState }
	if err := c.Do(ctx, http.MethodGet, "/s/"+url.PathEscape(sessionID)+"/requests", nil, &list); err != nil {
		return client.Request{}, err
	}
	for _, r := range list.Requests {
		if r.Status == "pending" && (o.requestID == "" || o.requestID == r.ID) {
			return r.Request, nil
		}
	}
	return client.Request{}, fmt.Errorf("the session %s has no pending request %s", shortID(sessionID), o.requestID)
}

func (o *answerFlags) decision(ctx context.Context, r client.Request, args []string) (console.Decision, error) {
	switch {
	case len(args) > 0 && len(o.values) > 0:
		return console.Decision{}, errors.New("give an option or --set, not both")
	case len(args) > 0:
		if d, ok := console.Decide(r, args[0]); ok {
			return d, nil
		}
		return console.Decision{}, fmt.Errorf("%q is no session, and no answer to this %s: `agentapi answer` shows it", args[0], r.Kind)
	case len(o.values) > 0:
		answers := map[string][]string{}
		for _, pair := range o.values {
			id, value, ok := strings.Cut(pair, "=")
			if !ok {
				return console.Decision{}, errors.New("--set takes QUESTION=ANSWER")
			}
			answers[id] = append(answers[id], value)
		}
		return console.Decision{Answer: client.Answer{Answers: answers}}, nil
	}
	if user := console.Open(); user != nil {
		ctx, restoreSignals := app.OnStopSignal() // so that the terminal is put back
		defer restoreSignals()
		return user.Ask(ctx, r)
	}
	text, advice := console.Describe(r), "allow, deny or an option's number"
	for _, q := range r.Questions {
		q.Question = q.ID + ": " + q.Question
		text, advice = text+console.DescribeQuestion(q), "--set QUESTION=ANSWER for each question, or deny"
	}
	if err := console.Print(text); err != nil {
		return console.Decision{}, err
	}
	return console.Decision{}, fmt.Errorf("the request %s needs an answer: add %s", r.ID, advice)
}
