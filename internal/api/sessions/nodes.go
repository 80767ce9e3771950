package sessions

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
)

// Node is a machine of a fleet. One that has been away since the hub started has only its name and its sums.
type Node struct {
	Name     string            `json:"name"`
	Online   bool              `json:"online"`
	Version  string            `json:"version,omitempty"`
	Runtimes []string          `json:"runtimes,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Projects []string          `json:"projects,omitempty" doc:"The directories in and below which it takes tasks."`
	Capacity int               `json:"capacity" doc:"How many of its sessions may work at once."`
	Running  int               `json:"running" doc:"How many work, or wait to."`
	Sessions int               `json:"sessions"`
	USD      float64           `json:"usd" doc:"What its sessions have cost."`
}

// NodeList is the nodes of a fleet, by name.
type NodeList struct {
	Nodes []*Node `json:"nodes"`
}

// NewNode is all that a machine needs to join.
type NewNode struct {
	Name string `json:"name"`
	Key  string `json:"key" doc:"For AGENTAPI_HUB_KEY. Shown only now."`
	Hub  string `json:"hub" doc:"For --hub."`
}

// NodeRemoved is the reply to a removal.
type NodeRemoved struct {
	Removed bool `json:"removed"`
}

// NodeGone names a removed node.
type NodeGone struct {
	Name string `json:"name"`
}

type nodeBody struct {
	Name string `json:"name"`
}

var (
	errNoHub  = huma.Error409Conflict("this server is no hub: only agentapi-hub has nodes")
	errLabels = invalid("labels choose among the nodes of a hub for a new session, and this is not one")
)

func (r routes) nodes() {
	serve(r, r.op("GET /v1/nodes", "listNodes", "List the nodes of a hub; a server has none"),
		func(call, none) (NodeList, error) {
			if r.Fleet == nil {
				return NodeList{[]*Node{}}, nil
			}
			return NodeList{r.Fleet.Nodes()}, nil
		})
	serve(r, r.op("POST /v1/nodes", "addNode", "Make the key of a new node").answers(http.StatusCreated),
		func(c call, in nodeBody) (NewNode, error) {
			if r.Fleet == nil {
				return NewNode{}, errNoHub
			}
			access.Note(c.Context(), "name", in.Name)
			return r.Fleet.AddNode(c.Context(), in.Name)
		})
	serve(r, r.op("DELETE /v1/nodes/{name}", "removeNode", "Revoke a node's key, and hide its sessions"),
		func(c call, _ none) (NodeRemoved, error) {
			if r.Fleet == nil {
				return NodeRemoved{}, errNoHub
			}
			return NodeRemoved{true}, r.Fleet.RemoveNode(c.Context(), c.PathValue("name"))
		})
}
