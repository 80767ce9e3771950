package hub

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/fleet"
)

// setBill gives the node one a bill of some age.
func (r rig) setBill(billed int, age time.Duration) {
	_, err := change(r.t.Context(), r.Hub, nodeSubject+"one", func(n *nodeRecord) (bool, error) {
		n.usage = usage{billed, time.Now().Add(-age)}
		return true, nil
	})
	r.must(err)
}

func TestANodeGetsNoTaskThatItCouldNotReport(t *testing.T) {
	r := newRig(t)
	r.beat(r.add("one"), offer())
	r.setBill(allowance-1, 0)
	if task := r.ask(0); task.WaitReason == "" {
		t.Error("the task goes to a node whose next session is the last that the hub takes")
	}
}

func TestAnAllowanceComesBack(t *testing.T) {
	r := newRig(t)
	key := r.add("one")
	r.setBill(allowance, 24*time.Hour)
	r.must(r.report("one", 1, uuid.NewString(), ""))

	r.setBill(allowance, 0)
	n, _ := r.serve(key)
	defer n.Leave()
	task := r.ask(0)
	r.until("the task to wait", func() bool { return r.nodes["one"].online && len(r.line) == 1 })
	r.mu.Lock()
	r.nodes["one"].usage.BilledAt = time.Now().Add(-24 * time.Hour) // time passes with no change to the record
	r.mu.Unlock()
	r.must(r.nc.Publish(fleet.RollCall, nil))
	r.placed(task.Key)
}
