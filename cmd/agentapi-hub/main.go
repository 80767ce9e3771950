// Command agentapi-hub gives a fleet of agentapi servers one address.
package main

import (
	"os"

	"github.com/agentapi/agentapi/internal/cli"
	"github.com/agentapi/agentapi/internal/fleet/hub"
)

func main() { os.Exit(cli.Hub{Start: hub.Start, NATSConfig: hub.NATSConfig}.Main(os.Args[1:])) }
