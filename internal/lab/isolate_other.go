//go:build !linux

package lab

import "errors"

var errNoNamespaces = cannotIsolate(errors.New("only Linux has namespaces"))

func isInit() bool                  { return false }
func isIsolated() bool              { return false }
func isolate([]string) (int, error) { return 0, errNoNamespaces }
func runInit() (int, error)         { return 0, errNoNamespaces }
