package update

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
)

var ascending = strings.Fields(`0.9.0 0.12.0 1.0.0-2 1.0.0-10 1.0.0-1a 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta.2
	1.0.0-beta.11 1.0.0-rc.1 v1.0.0 1.0.1+a-b 1.2.0 1.10.0 2.0.0 99999999999999999999.0.0`)

func version(t testing.TB, text string) Version {
	t.Helper()
	v, err := ParseVersion(text)
	must(t, err)
	return v
}

func TestVersionOrder(t *testing.T) {
	for i, a := range ascending {
		for j, b := range ascending {
			if got := version(t, a).Compare(version(t, b)); got != cmp.Compare(i, j) {
				t.Errorf("%s compared with %s is %d", a, b, got)
			}
		}
	}
	if version(t, "v1.0.0+a").Compare(version(t, "1.0.0+b")) != 0 {
		t.Error("the prefix or the build counts")
	}
}

func FuzzVersion(f *testing.F) {
	const number, prerelease = `(0|[1-9]\d*)`, `(0|[1-9]\d*|\d*[a-zA-Z-][\da-zA-Z-]*)`
	grammar := regexp.MustCompile(`^v?` + number + `(\.` + number + `){2}(-` + prerelease + `(\.` + prerelease + `)*)?(\+[\da-zA-Z-]+(\.[\da-zA-Z-]+)*)?$`)
	for _, text := range append(strings.Fields("dev 1.2 1.2.3.4 01.2.3 1.2.3- 1.2.3-01 1.2.3+ 1.2.3-a..b 1.2.3-a/../b vv1.2.3 1.-2.3"), ascending...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := ParseVersion(text)
		if (err == nil) != grammar.MatchString(text) {
			t.Fatalf("%q gave the error %v", text, err)
		}
		if err != nil {
			return
		}
		last := 1
		for _, other := range ascending {
			w := version(t, other)
			order := v.Compare(w)
			if order > last || order != -w.Compare(v) {
				t.Fatalf("%s has no one place in the order: see %s", v, w)
			}
			last = order
		}
	})
}
