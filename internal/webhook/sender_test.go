package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The answers that are no status.
const hangUp, hang = 0, 1

// attempt is one that a receiver has seen, of the event with this number.
type attempt struct {
	event, answer int
	host, id      string
	at            time.Time
}

// rig is a webhook and its receiver, on a fake clock.
type rig struct {
	*Webhook
	t       *testing.T
	manager *session.Manager
	config  Config
	emitted int

	mu         sync.Mutex
	answer     int
	retryAfter string
	attempts   []attempt
}

func withRig(t *testing.T, config Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Temporary()
		must(t, err)
		config.URL, config.Secret, config.Timeout = "http://a.invalid/", "secret", 10*time.Second
		config.Events = append(config.Events, agentError)
		r := &rig{t: t, manager: session.NewManager(db), config: config, answer: http.StatusOK}
		r.start()
		defer func() {
			r.Stop()
			must(t, r.manager.Close())
		}()
		test(r)
	})
}

func (r *rig) start() {
	w, err := Open(r.manager, r.config, Instance{}, nil)
	must(r.t, err)
	w.transport, r.Webhook = r, w
	w.Start()
	synctest.Wait()
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	mac := hmac.New(sha256.New, []byte("secret"))
	_, _ = fmt.Fprintf(mac, "%d.%s", time.Now().Unix(), body)
	if request.Header.Get("X-AgentAPI-Signature-256") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
		r.t.Errorf("%s is not signed for the present", body)
	}
	var e struct{ Data session.Notice }
	_ = json.Unmarshal(body, &e)
	r.mu.Lock()
	answer, header := r.answer, http.Header{"Retry-After": {r.retryAfter}}
	r.attempts = append(r.attempts, attempt{len(e.Data.Message), answer, request.Host, request.Header.Get("X-AgentAPI-Delivery"), time.Now()})
	r.mu.Unlock()
	if answer == hang {
		<-request.Context().Done()
	}
	if answer <= hang {
		return nil, errors.New("no answer")
	}
	return &http.Response{StatusCode: answer, Header: header, Body: http.NoBody}, nil
}

func (r *rig) emit() {
	r.emitted++
	must(r.t, r.outbox.Add(r.Observe(session.Event{What: session.Notice{Message: strings.Repeat("x", r.emitted)}})...))
	synctest.Wait()
}

func (r *rig) answerWith(answer int, retryAfter string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer, r.retryAfter = answer, retryAfter
}

// after lets time pass, and returns all the attempts so far.
func (r *rig) after(d time.Duration) []attempt {
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.attempts)
}

func TestWhateverHappensEachEventIsSettledInOrderAndOnlyForAReason(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := []int{0, 0, 1, 3}[seed%4]
		withRig(t, Config{MaxAttempts: limit}, func(r *rig) {
			for range 60 {
				switch n := random.IntN(12); {
				case n < 4:
					r.emit()
				case n < 7:
					r.answerWith([]int{200, 204, 302, 404, 422, 429, 500, hangUp, hang}[random.IntN(9)], "")
				case n < 10:
					r.after(time.Duration(random.IntN(40_000)) * time.Millisecond)
				case n < 11:
					must(r.t, r.Change(func(c *Config) { c.URL = fmt.Sprintf("http://%d.invalid/", random.IntN(3)) }))
					synctest.Wait()
				default:
					began := time.Now()
					if r.Stop(); time.Since(began) > stopGrace {
						r.t.Errorf("seed %d: the stop took %s", seed, time.Since(began))
					}
					r.start()
				}
			}
			r.answerWith(http.StatusOK, "")
			all := r.after(time.Minute)
			tries := 0
			for i, a := range all {
				next := attempt{event: r.emitted + 1}
				if i+1 < len(all) {
					next = all[i+1]
				}
				tries++
				final := slices.Contains([]int{200, 204, 422}, a.answer)
				switch {
				case next.event == a.event && next.id == a.id && !final:
				case next.event == a.event+1 && next.id != a.id && (final || limit > 0 && tries >= limit):
					tries = 0
				default:
					r.t.Fatalf("seed %d: %+v is followed by %+v", seed, a, next)
				}
			}
			if left := r.Stats().Backlog; all[0].event != 1 || left != (store.Backlog{}) {
				r.t.Fatalf("seed %d: it began with %+v and left %+v", seed, all[0], left)
			}
		})
	}
}

func gaps(all []attempt) (seconds []int) {
	for i := 1; i < len(all); i++ {
		seconds = append(seconds, int(all[i].at.Sub(all[i-1].at).Seconds()))
	}
	return seconds
}

func TestRetriesBackOffAndEndAfterADay(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.answerWith(http.StatusBadGateway, "")
		r.emit()
		r.emit() // which must not hurry the first
		if got := gaps(r.after(91 * time.Second)); !slices.Equal(got, []int{1, 2, 4, 8, 16, 30, 30}) {
			r.t.Errorf("the gaps are %v", got)
		}
		r.answerWith(http.StatusTooManyRequests, "86400")
		if got := gaps(r.after(23 * time.Hour)); got[len(got)-1] != 300 || r.Stats().Letters != 2 {
			r.t.Errorf("the last gap is %d, with %+v", got[len(got)-1], r.Stats())
		}
		if r.after(time.Hour + 5*time.Minute); r.Stats().GivenUp != 2 {
			r.t.Errorf("after a day: %+v", r.Stats())
		}
	})
}

func TestAttemptsAreCountedForEachURL(t *testing.T) {
	withRig(t, Config{MaxAttempts: 2}, func(r *rig) {
		r.answerWith(hang, "")
		r.emit()
		r.after(15 * time.Second)
		must(r.t, r.Change(func(c *Config) { c.URL = "http://b.invalid/" }))
		all := r.after(time.Hour)
		if got := gaps(all); !slices.Equal(got, []int{11, 4, 11}) || all[2].host != "b.invalid" {
			r.t.Errorf("the gaps are %v in %+v", got, all)
		}
	})
}

func TestAnOutageKeepsOneHeartbeat(t *testing.T) {
	withRig(t, Config{Events: []string{instanceHeartbeat}, Heartbeat: time.Minute}, func(r *rig) {
		if got := gaps(r.after(3 * time.Minute)); !slices.Equal(got, []int{60, 60}) {
			r.t.Errorf("the gaps are %v", got)
		}
		r.answerWith(hangUp, "")
		if r.after(time.Hour); r.Stats().Letters != 1 {
			r.t.Errorf("after an hour: %+v", r.Stats())
		}
	})
}

func TestASecretFromTheFlagsIsNotStored(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		must(r.t, r.Change(func(c *Config) { c.MaxAttempts = 5 }))
		stored, err := r.manager.Store().Setting(settingName)
		must(r.t, err)
		config, err := load(r.manager.Store(), r.config)
		if err != nil || config.Secret != "secret" || config.MaxAttempts != 5 || !strings.Contains(string(stored), `"secret":""`) {
			r.t.Errorf("%s loads as %+v (%v)", stored, config, err)
		}
	})
}

func TestOnlyAnAnswerAboutTheEventGivesItUpAtOnce(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		for status, lost := range map[int]int64{301: 0, 307: 0, 401: 0, 403: 0, 404: 0, 405: 0, 408: 0, 400: 1, 410: 1, 413: 1, 415: 1, 422: 1} {
			before := r.Stats()
			r.answerWith(status, "")
			r.emit()
			r.answerWith(http.StatusOK, "")
			r.after(time.Second)
			if now := r.Stats(); now.GivenUp-before.GivenUp != lost || now.Delivered-before.Delivered != 1-lost {
				r.t.Errorf("%d led from %+v to %+v", status, before, now)
			}
		}
	})
}

func TestTheDayBeginsAgainAtAStartAndAtANewURL(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		givenUpAfter := func(d time.Duration, want int64) {
			r.t.Helper()
			if r.after(d); r.Stats().GivenUp != want {
				r.t.Errorf("%+v, want %d given up", r.Stats(), want)
			}
		}
		r.answerWith(http.StatusServiceUnavailable, "300")
		r.emit()
		r.emit()
		r.Stop()
		time.Sleep(60 * time.Hour)
		r.start()
		givenUpAfter(23*time.Hour, 0)
		must(r.t, r.Change(func(c *Config) { c.URL = "http://b.invalid/" }))
		givenUpAfter(23*time.Hour, 0)
		givenUpAfter(2*time.Hour, 2)
	})
}

func TestAStartWithNoURLKeepsTheBacklog(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.answerWith(hangUp, "")
		r.emit()
		r.Stop()
		r.config.URL = ""
		tried := len(r.after(0))
		r.answerWith(http.StatusOK, "")
		r.start()
		if all := r.after(48 * time.Hour); len(all) != tried || r.Stats().Letters != 1 {
			r.t.Errorf("with no URL: %+v after %+v", r.Stats(), all)
		}
		must(r.t, r.Change(func(c *Config) { c.URL = "http://b.invalid/" }))
		if r.after(0); r.Stats().Delivered != 1 {
			r.t.Errorf("with a URL again: %+v", r.Stats())
		}
	})
}

func TestAnEventThatRendersBlankIsNotSent(t *testing.T) {
	withRig(t, Config{Template: `{{if eq .Data.message "xx"}}{"data": {{.Data}}}{{end}}` + "\n"}, func(r *rig) {
		r.emit()
		r.emit()
		test := r.Test(r.t.Context())
		if all := r.after(0); len(all) != 1 || all[0].event != 2 || r.Stats() != (Stats{Delivered: 1, Discarded: 1}) || !errors.Is(test.Err, errFiltered) {
			r.t.Errorf("%+v after %+v, and the test gave %+v", r.Stats(), all, test)
		}
	})
}
