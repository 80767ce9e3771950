package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/console"
)

// The exit codes of run. Other commands fail with exitFailed.
const (
	exitFailed    = 1
	exitUsage     = 2
	exitCutShort  = 3 // by a deadline or a budget
	exitAccount   = 4 // a login or a limit
	exitInvalid   = 5
	exitCancelled = 130
)

type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	} else if errors.Is(err, console.ErrCancelled) {
		return exitCancelled
	}
	return exitFailed
}

// usage blames the command line for an error, unless that has a code already.
func usage(err error) error {
	if _, coded := errors.AsType[exitError](err); coded || err == nil {
		return err
	}
	return exitError{exitUsage, err}
}

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// blame makes a usage error of a refusal of what was asked.
func blame(err error) error {
	if status := client.StatusOf(err); status != 0 && status < http.StatusInternalServerError {
		return usage(err)
	}
	return err
}

// failureOf is nil for a task that has completed.
func failureOf(task client.Task) error {
	code := exitFailed
	switch {
	case task.Outcome == client.Completed:
		return nil
	case task.Outcome == client.Cancelled:
		code = exitCancelled
	case task.Outcome == client.TimedOut || task.Outcome == client.OverBudget:
		code = exitCutShort
	case task.Outcome == client.InvalidOutput:
		code = exitInvalid
	case task.Outcome == client.Limited || task.ErrorKind == "login" || task.ErrorKind == "limit":
		code = exitAccount
	case task.Rejected():
		code = exitUsage
	}
	return exitError{code, errors.New(strings.TrimSuffix(string(task.Outcome)+": "+task.Error, ": "))}
}
