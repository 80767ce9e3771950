package session

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
)

// typist is a fake agent in a terminal, which can be slow to take an answer.
type typist struct {
	*fake
	// hold, if set, gives the result of each answer.
	hold  chan error
	typed []string
}

type typistConn struct {
	agent.Conn
	*typist
}

func (ty *typist) attach(b *bench) { ty.fake, b.setup.Driver, b.setup.Columns = b.fake, ty, 80 }

func (ty *typist) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	conn, err := ty.fake.Start(ctx, launch)
	return typistConn{conn, ty}, err
}

func (c typistConn) take(ctx context.Context, what string) error {
	fakes.Lock()
	c.typed = append(c.typed, what)
	hold := c.hold
	fakes.Unlock()
	if hold == nil {
		return nil
	}
	select {
	case err := <-hold:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c typistConn) Respond(ctx context.Context, id string, a agent.Answer) error {
	return c.take(ctx, id+" option "+a.OptionID)
}

func (c typistConn) Press(ctx context.Context, id, _, keys string) error {
	return c.take(ctx, id+" keys "+keys)
}

func (c typistConn) Fill(ctx context.Context, id, option, text string) error {
	return c.take(ctx, id+" field "+option+" "+text)
}

func (typistConn) Type(context.Context, string) error      { return nil }
func (typistConn) Screen() (string, <-chan struct{})       { return "", nil }
func (typistConn) StyledScreen() (string, <-chan struct{}) { return "", nil }

func (b *bench) waitsOn() Handoff {
	b.t.Helper()
	offer, err := b.HandOff(ctx)
	if b.must(err); offer == nil {
		return Handoff{}
	}
	return *offer
}

func (b *bench) handBack(offer Handoff, id, text string) ReplyOutcome {
	b.t.Helper()
	verdict, err := b.HandBack(ctx, Reply{offer.ID, id, text})
	b.must(err)
	return verdict.Outcome
}

// handBackSlowly returns once the reply is under way.
func (b *bench) handBackSlowly(offer Handoff, id, text string) <-chan ReplyOutcome {
	outcome, s := make(chan ReplyOutcome, 1), b.Session
	go func() {
		verdict, _ := s.HandBack(ctx, Reply{offer.ID, id, text}) // an error gives no outcome
		outcome <- verdict.Outcome
	}()
	synctest.Wait()
	return outcome
}

func (b *bench) asks(r agent.Request) Handoff {
	b.emit(agent.RequestOpened{Request: r})
	return b.waitsOn()
}

func TestAReplyUnderWayShutsOutAllOthers(t *testing.T) {
	for result, outcome := range map[error]ReplyOutcome{
		nil: ReplyApplied, agent.ErrNotPending: ReplySuperseded, agent.ErrUnconfirmed: ReplyUncertain, errors.New("no"): ReplyInvalid,
	} {
		var ty typist
		scenario(t, func(t *testing.T, b *bench) {
			ty.hold = make(chan error)
			b.say("go")
			offer := b.asks(planDialog)
			first, repeat := b.handBackSlowly(offer, "a", "2"), b.handBackSlowly(offer, "a", "2")
			want(t, []any{b.waitsOn(), b.handBack(offer, "b", "1")}, any(Handoff{}), any(ReplySuperseded))
			requests, _ := b.Requests()
			_, err := b.Respond(ctx, requests[0].ID, agent.Answer{OptionID: "1"})
			wantRefusal(t, err, ErrConflict)
			wantRefusal(t, b.Type(ctx, "1"), ErrConflict)

			ty.hold <- result
			want(t, []ReplyOutcome{<-first, <-repeat, b.handBack(offer, "a", "1")}, outcome, outcome, outcome)
			want(t, ty.typed, "d option 2")
			want(t, []bool{b.waitsOn() == offer}, outcome == ReplyInvalid)
		}, ty.attach)
	}
}

func TestACrashLeavesAReplyUnderWayUncertain(t *testing.T) {
	var ty typist
	scenario(t, func(t *testing.T, b *bench) {
		ty.hold = make(chan error)
		b.say("go")
		offer := b.asks(approvalRequest)
		b.handBackSlowly(offer, "a", "1")
		b.kill()
		want(t, []ReplyOutcome{b.handBack(offer, "a", "1"), b.handBack(offer, "b", "1")}, ReplyUncertain, ReplySuperseded)
		want(t, ty.typed, "r option allow")
		want(t, []string{b.waitsOn().Content}, "The task ended as interrupted. The server died during this task.")
	}, ty.attach)
}

func TestRawKeysAndRedrawsSupersedeAnOffer(t *testing.T) {
	var ty typist
	scenario(t, func(t *testing.T, b *bench) {
		b.say("go")
		first := b.asks(planDialog)
		b.must(b.Type(ctx, "1"))
		want(t, []any{b.handBack(first, "a", "1"), b.waitsOn()}, any(ReplySuperseded), any(Handoff{}))
		b.pass(keysSettle) // the keys did nothing
		second := b.waitsOn()

		moved := planDialog
		moved.Screen = strings.NewReplacer("❯ 1.", "  1.", "  2.", "❯ 2.").Replace(moved.Screen)
		third := b.asks(moved)
		want(t, []ReplyOutcome{b.handBack(first, "b", "enter"), b.handBack(second, "b", "enter"), b.handBack(third, "b", "enter")},
			ReplySuperseded, ReplySuperseded, ReplyApplied)
		want(t, ty.typed, "d option 2")

		b.finish()
		response := b.waitsOn()
		b.must(b.Type(ctx, "hello\r"))
		b.kill()
		want(t, []ReplyOutcome{b.handBack(response, "a", "late")}, ReplySuperseded)
	}, ty.attach)
}

func TestAReplyNeedsTheScopeOfWhatItDoes(t *testing.T) {
	var ty typist
	scenario(t, func(t *testing.T, b *bench) {
		try := func(offer Handoff, text string, allowed bool, scopes ...access.Scope) {
			t.Helper()
			verdict, err := b.HandBack(access.With(ctx, &access.Caller{Scopes: scopes}), Reply{offer.ID, "a", text})
			if synctest.Wait(); allowed && verdict.Outcome != ReplyApplied || !allowed && !errors.Is(err, access.ErrDenied) {
				t.Fatalf("%q with %v gave %+v and %v", text, scopes, verdict, err)
			}
		}
		b.say("go")
		offer := b.asks(planDialog)
		try(offer, "2", false, access.Send, access.Terminal)
		try(offer, "1", false, access.Approve, access.Terminal)
		try(offer, "enter", false, access.Approve, access.Terminal)
		try(offer, "shorter", true, access.Approve)
		try(b.asks(planDialog), "esc", true, access.Approve)
		try(b.asks(planDialog), "1", true, access.Admin)

		offer = b.asks(passwordPrompt)
		try(offer, "enter", false, access.Approve)
		try(offer, "hunter2", false, access.Approve)
		try(offer, "hunter2", true, access.Approve, access.Terminal)
		want(t, ty.typed, "d field 3 shorter", "d keys \x1b", "d option 1", "p keys hunter2\r")

		b.finish()
		offer = b.waitsOn()
		try(offer, "more", false, access.Approve)
		try(offer, "/permissions", false, access.Send)
		try(offer, "more", true, access.Send)

		for _, name := range []string{b.path, b.path + "-wal"} {
			if data, err := os.ReadFile(name); err != nil || strings.Contains(string(data), "hunter2") {
				t.Fatalf("the password is in %s, or: %v", name, err)
			}
		}
	}, ty.attach, func(b *bench) { b.setup.Transport = "pty" })
}

func TestRefusedRepliesPushOutNoAppliedOne(t *testing.T) {
	var h handoffState
	h.record("first", ReplyApplied)
	for i := range 100 {
		h.record(fmt.Sprint("refused", i), ReplyInvalid)
	}
	want(t, []ReplyOutcome{h.outcome("first"), h.outcome("refused0"), h.outcome("refused99")}, ReplyApplied, "", ReplyInvalid)
	for i := range 100 {
		h.record(fmt.Sprint("applied", i), ReplyApplied)
	}
	want(t, []int{len(h.Replies)}, keptAnswers+keptRefusals)
}

// Whatever the chat, the agent and crashes do: a reply is applied if and only if nothing has come
// between it and its offer, a repeat changes nothing, and an ID never comes back.
func TestNothingIsAnsweredTwice(t *testing.T) {
	for seed := range uint64(4) {
		var ty typist
		scenario(t, func(t *testing.T, b *bench) {
			random := rand.New(rand.NewPCG(seed, 0))
			var (
				offers  []Handoff
				replies []Reply
				// open is the model: the ID of the offer that has been seen and not overtaken.
				open    string
				asking  bool
				given   = map[Reply]ReplyOutcome{}
				applied []string
			)
			reply := func() {
				offer := offers[max(0, len(offers)-1-random.IntN(3)/2*random.IntN(4))]
				r, expected := Reply{offer.ID, fmt.Sprint(len(replies)), "1"}, ReplyApplied
				if offer.Kind == OfferMessage {
					r.Text = "reply " + r.ID
				} else if random.IntN(3) == 0 {
					r.Text, expected = "9", ReplyInvalid
				}
				if offer.ID != open {
					expected = ReplySuperseded
				}
				want(t, []ReplyOutcome{b.handBack(offer, r.ID, r.Text)}, expected)
				if replies, given[r] = append(replies, r), expected; expected == ReplyApplied {
					if open, asking = "", false; offer.Kind == OfferMessage {
						applied = append(applied, r.Text)
					}
				}
			}
			b.say("chat")
			for step := range 80 {
				switch action := random.IntN(16); {
				case action < 4 && len(offers) > 0:
					reply()
				case action < 6 && len(replies) > 0:
					r := replies[len(replies)-1-random.IntN(min(len(replies), keptRefusals))]
					want(t, []ReplyOutcome{b.handBack(Handoff{ID: r.OfferID}, r.ID, r.Text)}, given[r])
				case action < 9 && b.inATurn() && !asking:
					request := approvalRequest
					request.ID, asking = fmt.Sprint("r", step), true
					b.asks(request)
				case action < 12 && b.inATurn():
					b.emit(agent.Item{ID: "a", Kind: agent.ItemText, Text: "the same", Done: true})
					b.finish()
					open, asking = "", false
				case action == 12 && asking:
					_, err := b.Respond(ctx, open, agent.Answer{OptionID: "deny"})
					b.must(err)
					open, asking = "", false
				case action <= 13 && !b.inATurn():
					b.say("chat")
					open = ""
				case action == 14:
					if b.kill(); asking {
						open, asking = "", false
					}
				case action == 15 && step%2 == 0:
					_, err := b.Clear(ctx, true)
					b.must(err)
					open, asking = "", false
				}
				offer := b.waitsOn()
				if offer.ID != open && (open != "" || slices.ContainsFunc(offers, func(o Handoff) bool { return o.ID == offer.ID })) {
					t.Fatalf("seed %d, step %d: %+v follows %q, of %+v", seed, step, offer, open, offers)
				} else if offer.ID != open {
					offers, open = append(offers, offer), offer.ID
				}
			}
			want(t, slices.DeleteFunc(b.received, func(text string) bool { return text == "chat" }), applied...)
			answered := map[string]bool{}
			for _, answer := range ty.typed {
				id, _, _ := strings.Cut(answer, " ")
				want(t, []bool{answered[id]}, false)
				answered[id] = true
			}
		}, ty.attach)
	}
}
