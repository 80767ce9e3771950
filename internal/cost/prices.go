// Package cost says what model calls would cost at the providers' list prices.
package cost

import (
	"slices"
	"strings"
	"sync"

	"github.com/agentapi/agentapi/internal/agent"
)

// rates are in USD per million tokens. cacheWrite is that of the five-minute cache.
type rates struct{ input, output, cacheRead, cacheWrite float64 }

// A tier reprices the whole of a call that has more input than this.
type tier struct {
	above int
	rates
}

type price struct {
	rates
	// tiers are in rising order.
	tiers []tier
	// own is set if the user gave it.
	own bool
}

// Prices is the built-in table with the user's entries over it. A nil *Prices is the built-in
// table alone. It is safe for concurrent use.
type Prices struct{ own map[string]price }

var builtIn = sync.OnceValue(func() map[string]price {
	table := map[string]price{}
	for _, row := range listPrices {
		p := price{rates: row.rates}
		if row.long.above > 0 {
			p.tiers = []tier{row.long}
		}
		for id := range strings.FieldsSeq(row.ids) {
			table[id] = p
		}
	}
	return table
})

// Price is what a call cost: by the user's entry for its model, or else by the agent's own figure,
// or else by the list price. With none of these it is 0 and not priced.
func (p *Prices) Price(call agent.Call) (usd float64, priced bool) {
	found, priced := p.find(call.Model)
	if call.USD != nil && !found.own {
		return *call.USD, true
	}
	r, t := found.rates, call.Tokens
	for _, tier := range found.tiers {
		// What is unitemized may be many short calls.
		if t.Input+t.CacheRead+t.CacheWrite > tier.above && !call.Unitemized {
			r = tier.rates
		}
	}
	tokens := tokensOf(call)
	return (float64(tokens.Input)*r.input + float64(tokens.Output)*r.output + float64(tokens.CacheRead)*r.cacheRead +
		float64(tokens.CacheWrite)*r.cacheWrite + float64(tokens.CacheWriteHour)*2*r.input) / 1e6, priced
}

// sizes name a model that is priced far from the one whose ID they extend.
var sizes = []string{"mini", "nano", "pro"}

// find drops one segment of the ID after another, such as those of a date, until it knows the rest.
func (p *Prices) find(model string) (price, bool) {
	for id := plainID(model); ; {
		if p != nil {
			if found, ok := p.own[id]; ok {
				return found, true
			}
		}
		if found, ok := builtIn()[id]; ok {
			return found, true
		}
		dash := strings.LastIndexByte(id, '-')
		if dash < 0 || slices.Contains(sizes, id[dash+1:]) {
			return price{}, false
		}
		id = id[:dash]
	}
}

// plainID drops a provider, as in anthropic/x, and a context size, as in x[1m].
func plainID(model string) string {
	id, _, _ := strings.Cut(model[strings.LastIndexByte(model, '/')+1:], "[")
	return strings.ToLower(strings.TrimSpace(id))
}
