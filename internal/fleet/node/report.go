package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/sse"
)

// A reporter keeps the hubs' copy of the sessions and tasks up to date. It reads the server's own
// stream of sessions, which gives a slow reader the latest state, so an outage leaves no backlog.
type reporter struct {
	*Node
	stamp fleet.Stamp
	known map[string]*reported
	// caughtUp is told once the hubs have all that there was at the start.
	caughtUp chan struct{}
}

// reported is what the hubs have of a session.
type reported struct {
	settled string
	usd     float64
	// unsettled are the tasks after settled, by key.
	unsettled map[string]sessions.AgentTask
}

func (r *reporter) run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := r.follow(ctx); ctx.Err() == nil {
			r.troubled(err)
		}
		fleet.Pause(ctx, fleet.Beat)
	}
}

func (r *reporter) follow(ctx context.Context) error {
	stream, err := r.local.Open(ctx, "/v1/events")
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	r.known = map[string]*reported{}
	for frame, err := range sse.Frames(stream) {
		if err == nil {
			err = r.take(ctx, frame.Name, frame.Data)
		}
		if err != nil {
			return err
		}
	}
	return io.EOF
}

func (r *reporter) take(ctx context.Context, event string, data []byte) (err error) {
	var session sessions.AgentSession
	if err := json.Unmarshal(data, &session); err != nil {
		return err
	}
	switch event {
	case sessions.SessionUpdated:
		err = r.session(ctx, session)
		if client.StatusOf(err) == http.StatusNotFound {
			err = nil // its deletion comes next
		}
	case sessions.SessionRemoved:
		delete(r.known, session.ID)
		_, err = r.send(ctx, fleet.Report{Deleted: session.ID})
	default:
		only := []string{}
		for id := range r.known {
			only = append(only, fleet.ShortID(id))
		}
		if _, err = r.send(ctx, fleet.Report{Only: only}); err == nil {
			fleet.Nudge(r.caughtUp)
		}
	}
	return err
}

func (r *reporter) session(ctx context.Context, session sessions.AgentSession) error {
	known := r.known[session.ID]
	if known == nil {
		// The hub must know whose session it is before it takes its tasks.
		known = &reported{usd: r.spend(ctx, session.ID)}
		r.known[session.ID] = known
		receipt, err := r.send(ctx, fleet.Report{Session: known.encode(session)})
		if err != nil {
			return err
		}
		known.settled = receipt.Settled
		if err := r.tasks(ctx, session.ID, known); err != nil || known.settled == receipt.Settled {
			return err
		}
	} else {
		settled := known.settled
		if err := r.tasks(ctx, session.ID, known); err != nil {
			return err
		}
		if known.settled != settled {
			known.usd = r.spend(ctx, session.ID)
		}
	}
	_, err := r.send(ctx, fleet.Report{Session: known.encode(session), Settled: known.settled})
	return err
}

// spend is what a session has cost so far.
func (r *reporter) spend(ctx context.Context, id string) float64 {
	var bill struct{ Cost struct{ USD float64 } }
	_ = r.local.Do(ctx, http.MethodGet, "/s/"+id+"/cost?calls=false", nil, &bill) // unreadable records must not hide the session
	return bill.Cost.USD
}

// tasks reports those of a session that have changed, oldest first.
func (r *reporter) tasks(ctx context.Context, id string, known *reported) error {
	var tasks []sessions.AgentTask
	query := url.Values{"sessionId": {id}, "limit": {fmt.Sprint(len(known.unsettled) + 2)}}
	for more := true; more; {
		var page sessions.TaskPage
		if err := r.local.Do(ctx, http.MethodGet, "/v1/tasks?"+query.Encode(), nil, &page); err != nil {
			return err
		}
		end := slices.IndexFunc(page.Tasks, func(t sessions.AgentTask) bool { return t.Key == known.settled })
		if more = end < 0 && page.Next != ""; end >= 0 {
			page.Tasks = page.Tasks[:end]
		}
		tasks = append(tasks, page.Tasks...)
		query.Set("before", page.Next)
		query.Set("limit", "200")
	}
	had, settling := known.unsettled, true
	known.unsettled = map[string]sessions.AgentTask{}
	for _, task := range slices.Backward(tasks) {
		if !reflect.DeepEqual(task, had[task.Key]) {
			if err := r.task(ctx, task); err != nil {
				return err
			}
		}
		delete(had, task.Key)
		if settling = settling && task.Outcome != ""; settling {
			known.settled = task.Key
		} else {
			known.unsettled[task.Key] = task
		}
	}
	for _, task := range had {
		task.Status, task.Outcome, task.Error, task.Request = "ended", cmp.Or(task.Outcome, "cancelled"), "The conversation was cleared.", nil
		if err := r.task(ctx, task); err != nil {
			return err
		}
	}
	return nil
}

func (r *reporter) task(ctx context.Context, task sessions.AgentTask) error {
	_, err := r.send(ctx, fleet.Report{Task: fitted(&task, func() { task.Request, task.Error = nil, cut(task.Error) })})
	return err
}

func (known *reported) encode(s sessions.AgentSession) json.RawMessage {
	s.USD = known.usd
	return fitted(&s, func() {
		s.Permissions, s.ClaudeDeniedTools, s.CodexAdditionalDirectories = nil, nil, nil
		s.Title, s.Tag, s.Model, s.Error = cut(s.Title), cut(s.Tag), cut(s.Model), cut(s.Error)
	})
}

// fitted leaves a request out whole, since nobody should approve a part of one. The node has the rest.
func fitted(value any, shrink func()) json.RawMessage {
	data, _ := json.Marshal(value) // it has just been read from JSON
	if len(data) > fleet.MaxReport {
		shrink()
		data, _ = json.Marshal(value)
	}
	return data
}

func cut(text string) string { return fmt.Sprintf("%.1000s", text) }

// send keeps trying until a hub has taken the report or refused it for good.
func (r *reporter) send(ctx context.Context, report fleet.Report) (fleet.Receipt, error) {
	r.stamp.Seq++
	report.Stamp, report.Store = r.stamp, r.Offer.Store
	data, err := json.Marshal(report)
	for wait := 50 * time.Millisecond; err == nil; wait = min(2*wait, fleet.Beat/2) {
		receipt, failure := r.ask(ctx, data)
		if receipt.Final {
			slog.Warn("the hub has refused a report", "cause", receipt.Error)
		} else if failure != nil {
			if err = ctx.Err(); err == nil && wait > time.Second {
				r.troubled(failure)
			}
			fleet.Pause(ctx, wait)
			continue
		}
		r.troubled(nil)
		return receipt, nil
	}
	return fleet.Receipt{}, err
}

func (r *reporter) ask(ctx context.Context, report []byte) (receipt fleet.Receipt, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 2*fleet.Beat)
	defer cancel()
	reply, err := r.nc.RequestWithContext(ctx, fleet.Up(r.id, "report"), report)
	if err == nil {
		err = json.Unmarshal(reply.Data, &receipt)
	}
	if receipt.Error != "" {
		err = errors.New(receipt.Error)
	}
	return receipt, err
}
