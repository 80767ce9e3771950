package cost

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 1 << 20
	// maxNumber keeps every sum finite.
	maxNumber = 1e12
)

var rateKeys = []string{"input", "output", "cache_read", "cache_write"}

// Load reads a JSON file of prices, whose entries add to the built-in ones or replace them. With no
// path it returns the built-in table.
func Load(path string) (*Prices, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	prices, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return prices, nil
}

func parse(data []byte) (*Prices, error) {
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); bad {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	prices := &Prices{own: map[string]price{}}
	return prices, members(data, plainID, func(id string, entry []byte) (err error) {
		if id == "" {
			return errors.New("a model's id is empty")
		}
		if prices.own[id], err = parsePrice(entry); err != nil {
			return fmt.Errorf("model %q: %w", id, err)
		}
		return nil
	})
}

func parsePrice(entry []byte) (price, error) {
	base, list, err := parseRates(entry, "tiers")
	p := price{rates: base, own: true}
	if err != nil || list == nil {
		return p, err
	}
	var tiers []json.RawMessage
	if json.Unmarshal(list, &tiers) != nil {
		return p, errors.New(`"tiers" must be a list`)
	}
	for i, entry := range tiers {
		t, err := parseTier(entry)
		if err != nil {
			return p, fmt.Errorf("tier %d: %w", i+1, err)
		}
		p.tiers = append(p.tiers, t)
	}
	slices.SortFunc(p.tiers, func(a, b tier) int { return cmp.Compare(a.above, b.above) })
	for i := 1; i < len(p.tiers); i++ {
		if above := p.tiers[i].above; above == p.tiers[i-1].above {
			return p, fmt.Errorf("two tiers begin above %d tokens", above)
		}
	}
	return p, nil
}

func parseTier(entry []byte) (tier, error) {
	const key = "input_tokens_above"
	r, value, err := parseRates(entry, key)
	if err != nil {
		return tier{}, err
	}
	above, err := number(key, value)
	if above != math.Trunc(above) {
		err = fmt.Errorf("%q must be a whole number, not %s", key, value)
	}
	return tier{int(above), r}, err
}

// parseRates reads an object with the four rates, and returns the value of its one other key.
func parseRates(entry []byte, other string) (r rates, otherValue []byte, err error) {
	values := map[string][]byte{}
	err = members(entry, strings.ToLower, func(key string, value []byte) error {
		if values[key] = value; key != other && !slices.Contains(rateKeys, key) {
			return fmt.Errorf("unknown key %q; the keys are %s and %s", key, strings.Join(rateKeys, ", "), other)
		}
		return nil
	})
	for i, rate := range []*float64{&r.input, &r.output, &r.cacheRead, &r.cacheWrite} {
		if err == nil {
			*rate, err = number(rateKeys[i], values[rateKeys[i]])
		}
	}
	return r, values[other], err
}

func number(key string, value []byte) (float64, error) {
	var n *float64
	switch {
	case value == nil:
		return 0, fmt.Errorf("%q is missing", key)
	case json.Unmarshal(value, &n) != nil || n == nil:
		return 0, fmt.Errorf("%q must be a number, not %.40s", key, strings.Join(strings.Fields(string(value)), " "))
	case *n < 0:
		return 0, fmt.Errorf("%q is negative: %s", key, value)
	case *n > maxNumber:
		return 0, fmt.Errorf("%q is too large: %s", key, value)
	}
	return *n, nil
}

// members visits an object in order. Decoding it into a map would hide a key that is given twice.
func members(object []byte, plain func(string) string, visit func(key string, value []byte) error) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return errors.New("expected an object in braces")
	}
	for seen := map[string]bool{}; decoder.More(); {
		token, _ := decoder.Token()
		name, _ := token.(string)
		key := plain(name)
		if seen[key] {
			return fmt.Errorf("%q is given twice", key)
		}
		seen[key] = true
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}
