package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second
)

// An outage is a run of failed calls. Its zero value is none.
type outage struct {
	began time.Time
	pause time.Duration
}

// endure waits before the next attempt, or returns the error to give up with.
func (o *outage) endure(ctx context.Context, retryFor time.Duration, err error) error {
	if o.began.IsZero() {
		o.began = time.Now()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if !passing(err) || time.Since(o.began) >= cmp.Or(retryFor, time.Minute) {
		return err
	}
	o.pause = min(max(2*o.pause, firstPause), lastPause)
	return sleep(ctx, o.pause)
}

// passing says whether a restart of the server could be the cause. net/http has no common type for
// the ways that a connection breaks, so this names the errors that it cannot be.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status >= http.StatusBadGateway && refusal.Status <= http.StatusGatewayTimeout
	}
	address, _ := errors.AsType[*url.Error](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, badJSON := errors.AsType[*json.MarshalerError](err)
	_, badNumber := errors.AsType[*json.UnsupportedValueError](err)
	return !certificate && !badJSON && !badNumber && !errors.Is(err, errForeign) && (address == nil || address.Op != "parse")
}

func (c *Client) retry(ctx context.Context, call func() error) error {
	var down outage
	for {
		err := call()
		if err == nil {
			return nil
		}
		if err := down.endure(ctx, c.RetryFor, err); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
