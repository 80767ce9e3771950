package webhook

import (
	"reflect"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/store"
)

func TestAChangedFlagReplacesItsOwnSettingAndTheURLAll(t *testing.T) {
	db, err := store.Temporary()
	must(t, err)
	defer func() { must(t, db.Close()) }()
	loads := func(flags, want Config) {
		t.Helper()
		if got, err := load(db, flags); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("the flags %+v give %+v (%v), want %+v", flags, got, err, want)
		}
	}
	old := Config{Timeout: time.Second}
	chosen := Config{"http://put.invalid/", []string{"task.*"}, "put", time.Minute, 2, time.Minute, "put", "put", "http://put.invalid/"}
	other := Config{"http://flag.invalid/", []string{"*"}, "flag", time.Hour, 3, time.Hour, "flag", "flag", "http://flag.invalid/"}
	for field := range reflect.TypeFor[Config]().NumField() {
		flags, want := old, chosen
		for _, c := range []*Config{&flags, &want} {
			reflect.ValueOf(c).Elem().Field(field).Set(reflect.ValueOf(other).Field(field))
		}
		if flags.URL != old.URL {
			want = flags
			want.InstanceID, want.PublicURL = chosen.InstanceID, chosen.PublicURL
		}
		must(t, save(db, chosen, old))
		loads(flags, want)
		loads(flags, want)
	}
}
