package session

import (
	"testing"
	"time"
)

func TestAttentionNamesTheMostPressingReason(t *testing.T) {
	s := Summary{Status: Status{Lifecycle: Parked}}
	for _, step := range []struct {
		change func(*Status)
		want   Attention
	}{
		{func(*Status) {}, ""},
		{func(s *Status) { s.Lifecycle = Exited }, AttendExited},
		{func(s *Status) { s.Lifecycle = Restarting }, ""},
		{func(s *Status) { s.StartFailure = "no licence" }, AttendExited},
		{func(s *Status) { s.Limit = &LimitStop{} }, AttendLimit},
		{func(s *Status) { s.PendingRequests = 1 }, AttendRequest},
		{func(s *Status) { s.Login = &LoginRequired{} }, AttendLogin},
	} {
		if step.change(&s.Status); s.Attention() != step.want {
			t.Errorf("%+v needs %q, want %q", s.Status, s.Attention(), step.want)
		}
	}
}

func TestUpdatedAtFollowsTheLatestTask(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	for _, c := range []struct {
		task Task
		want int64
	}{{Task{}, 5}, {Task{StartedAt: at(6)}, 6}, {Task{StartedAt: at(6), EndedAt: at(7)}, 7}, {Task{StartedAt: at(1), EndedAt: at(2)}, 5}} {
		if got := (&Summary{Details: Details{CreatedAt: at(5)}, LastTask: c.task}).UpdatedAt(); got.Unix() != c.want {
			t.Errorf("with %+v it is %d, want %d", c.task, got.Unix(), c.want)
		}
	}
}
