package session

import (
	"reflect"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

func TestTheBillKeepsUpWithCallsThatChangeAndWithAClear(t *testing.T) {
	scenario(t, func(t *testing.T, b *bench) {
		use := func(id string, tokens int, done bool) {
			b.emit(agent.Item{ID: id, Kind: agent.ItemUsage, Model: id, Tokens: &agent.Tokens{Input: tokens}, Done: done})
		}
		check := func(count, tokens int) {
			t.Helper()
			total, each, err := b.Bill(ctx)
			b.must(err)
			calls, err := collect(each)
			b.must(err)
			if total.Calls != count || total.Tokens.Input != tokens || !reflect.DeepEqual(total, b.config.Prices.Total(calls)) {
				t.Fatalf("the bill is %+v for %+v, want %d calls with %d tokens", total, calls, count, tokens)
			}
		}
		check(0, 0)
		b.say("one")
		use("a", 1, true)
		check(1, 1)
		use("b", 10, false)
		use("c", 100, true)
		check(3, 111)
		use("b", 20, true)
		check(3, 121)
		b.finish()
		b.kill()
		check(3, 121)

		_, err := b.Clear(ctx, false)
		b.must(err)
		check(0, 0)
		b.say("two")
		use("a", 5, true)
		check(1, 5)
		b.kill()
		want(t, []int{b.Summary().Tasks}, 1)
	})
}
