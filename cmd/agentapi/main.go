// Command agentapi turns a coding agent into an HTTP service.
package main

import (
	"os"

	"github.com/agentapi/agentapi/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
