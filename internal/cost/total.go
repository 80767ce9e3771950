package cost

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// TokenCounts are tokens by the rate at which they are charged. None counts in two fields.
type TokenCounts struct {
	Input          int `json:"input"`
	CacheRead      int `json:"cache_read"`
	CacheWrite     int `json:"cache_write"`
	CacheWriteHour int `json:"cache_write_1h,omitempty" doc:"Not included in cache_write."`
	Output         int `json:"output"`
}

func tokensOf(call agent.Call) TokenCounts {
	t := call.Tokens
	hour := min(call.CacheWriteHour, t.CacheWrite)
	return TokenCounts{Input: t.Input, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite - hour, CacheWriteHour: hour, Output: t.Output}
}

// PricedCall is a model call with its price.
type PricedCall struct {
	Time       time.Time   `json:"time"`
	Model      string      `json:"model"`
	Tokens     TokenCounts `json:"tokens"`
	USD        float64     `json:"usd"`
	Priced     bool        `json:"priced" doc:"False if the model has no known price, and usd is 0."`
	SubagentID string      `json:"subagent_id,omitempty"`
	Unitemized bool        `json:"unitemized,omitempty" doc:"What the agent counts in its total but does not log call by call."`
}

// Itemize prices each of the calls.
func (p *Prices) Itemize(calls []agent.Call) []PricedCall {
	priced := make([]PricedCall, len(calls))
	for i, call := range calls {
		priced[i] = p.Priced(call)
	}
	return priced
}

// Priced prices one call.
func (p *Prices) Priced(call agent.Call) PricedCall {
	usd, priced := p.Price(call)
	return PricedCall{call.Time.UTC(), call.Model, tokensOf(call), usd, priced, call.SubagentID, call.Unitemized}
}

// Sum is what some calls came to.
type Sum struct {
	USD    float64     `json:"usd"`
	Tokens TokenCounts `json:"tokens"`
	Calls  int         `json:"calls"`
}

func (s *Sum) add(call PricedCall) {
	s.USD += call.USD
	s.Calls++
	s.Tokens.Input += call.Tokens.Input
	s.Tokens.CacheRead += call.Tokens.CacheRead
	s.Tokens.CacheWrite += call.Tokens.CacheWrite
	s.Tokens.CacheWriteHour += call.Tokens.CacheWriteHour
	s.Tokens.Output += call.Tokens.Output
}

// Cost is a Sum, also by model and by hour.
type Cost struct {
	Sum
	Models []ModelCost `json:"models" nullable:"false" doc:"Dearest first."`
	Hourly []HourCost  `json:"hourly" nullable:"false" doc:"Oldest first, in UTC."`
}

// ModelCost is the Sum of one model's calls.
type ModelCost struct {
	Model string `json:"model"`
	Sum
	Priced bool `json:"priced" doc:"False if any of the calls has no price."`
}

// HourCost is what the calls of one hour cost.
type HourCost struct {
	Hour time.Time `json:"hour"`
	USD  float64   `json:"usd"`
}

// Total adds up the calls of any number of conversations.
func (p *Prices) Total(conversations ...[]agent.Call) Cost {
	return p.Add(Cost{}, conversations...)
}

// Add gives a total with more calls, and leaves the one it is given as it is.
func (p *Prices) Add(total Cost, conversations ...[]agent.Call) Cost {
	total.Models, total.Hourly = append([]ModelCost{}, total.Models...), append([]HourCost{}, total.Hourly...)
	models, hours := map[string]int{}, map[time.Time]int{}
	for i, row := range total.Models {
		models[row.Model] = i
	}
	for i, row := range total.Hourly {
		hours[row.Hour] = i
	}
	for _, calls := range conversations {
		for _, c := range calls {
			call := p.Priced(c)
			total.add(call)
			model := rowOf(&total.Models, models, call.Model, ModelCost{Model: call.Model, Priced: true})
			model.add(call)
			model.Priced = model.Priced && call.Priced
			hour := call.Time.Truncate(time.Hour)
			rowOf(&total.Hourly, hours, hour, HourCost{Hour: hour}).USD += call.USD
		}
	}
	slices.SortFunc(total.Models, func(a, b ModelCost) int { return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(a.Model, b.Model)) })
	slices.SortFunc(total.Hourly, func(a, b HourCost) int { return a.Hour.Compare(b.Hour) })
	return total
}

// rowOf finds the row for a key, and adds the blank one if there is none.
func rowOf[K comparable, R any](rows *[]R, index map[K]int, key K, blank R) *R {
	i, ok := index[key]
	if !ok {
		i, index[key] = len(*rows), len(*rows)
		*rows = append(*rows, blank)
	}
	return &(*rows)[i]
}
