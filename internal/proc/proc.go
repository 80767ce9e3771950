// Package proc runs child processes so that none of them, or their descendants, outlives us.
package proc

// MaxLine is the longest line that is read whole from an agent or its log.
const MaxLine = 64 << 20

// Spec describes a child process.
type Spec struct {
	Argv []string
	Dir  string
	// Env is the whole environment. Of two entries with one name, the later wins.
	Env []string
	// OnStart, if set, is called once the child runs and before Start returns.
	OnStart func(Identity)
}

// Identity recognises a child and its descendants later, also from another process.
type Identity struct {
	PID int `json:"pid"`
	// Started tells the child from a later process with the same PID.
	Started string `json:"started"`
	// Mark is in the environment of the child, and so of its descendants.
	Mark string `json:"mark"`
}
