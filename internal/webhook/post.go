package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/session"
)

const (
	maxRetryAfter = 5 * time.Minute
	// drainBytes is how much of a reply is read so that its connection can be used again.
	drainBytes = 64 << 10
)

var errFiltered = errors.New("the payload template makes nothing of this event, so it was not sent")

// Result is how one attempt went.
type Result struct {
	// Status is the receiver's answer, or 0 with Err.
	Status int
	// Err holds nothing of the event or of the URL's path.
	Err error

	retry      bool
	retryAfter time.Duration
}

func (r Result) ok() bool { return r.Status/100 == 2 }

// Failure is nil if the receiver took the event.
func (r Result) Failure() error {
	switch {
	case r.ok() || r.Err != nil:
		return r.Err
	case r.Status/100 == 3:
		return fmt.Errorf("the receiver answered %d, and redirects are not followed: set the URL that it leads to", r.Status)
	}
	return fmt.Errorf("the receiver answered %d", r.Status)
}

// Test sends one event at once, whatever is chosen or waits, and does not retry it.
func (w *Webhook) Test(ctx context.Context) Result {
	config := w.settings.Load()
	if config.URL == "" {
		return Result{Err: errors.New("no webhook URL is set")}
	}
	var from session.Event
	if !w.sessions.Hosting() {
		all, _ := w.sessions.Summaries()
		from = w.origin(all)
	}
	return w.post(ctx, config, w.newEvent(webhookTest, from, map[string]string{"message": "This is a test event from agentapi."}))
}

func (w *Webhook) post(ctx context.Context, config *settings, e event) Result {
	body, err := config.body(e)
	if err != nil {
		return Result{Err: fmt.Errorf("the payload template failed: %w", err)}
	}
	if blank(body) {
		return Result{Err: errFiltered}
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, config.URL, bytes.NewReader(body))
	if err != nil {
		return Result{Err: errors.New("the URL cannot be used")}
	}
	sign(request, config.Secret, e, body)
	// Unlike a client, a transport follows no redirect and puts no URL in its errors.
	response, err := w.transport.RoundTrip(request)
	if err != nil {
		return Result{Err: plainly(ctx, err, config.Timeout), retry: true}
	}
	_, _ = io.CopyN(io.Discard, response.Body, drainBytes) // the status has said it all
	_ = response.Body.Close()
	status := response.StatusCode
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
	return Result{Status: status, retry: !final(status), retryAfter: min(time.Duration(seconds)*time.Second, maxRetryAfter)}
}

// final says whether an answer refuses an event for good. Any other may come from an ingress whose
// backend is down or a secret in rotation, and would cost the whole backlog.
func final(status int) bool {
	switch status {
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

func (s *settings) body(e event) ([]byte, error) {
	if s.template == nil {
		return encode(e), nil
	}
	return s.template.render(e)
}

// sign stamps the time of the attempt, so that a late retry passes a check of freshness.
func sign(request *http.Request, secret string, e event, body []byte) {
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	h := request.Header
	h.Set("Content-Type", "application/json")
	h.Set("User-Agent", "AgentAPI-Webhook/1.0")
	h.Set("X-AgentAPI-Delivery", e.ID)
	h.Set("X-AgentAPI-Event", e.Type)
	h.Set("X-AgentAPI-Timestamp", timestamp)
	h.Set("X-AgentAPI-Instance", e.Instance.ID)
	if secret != "" {
		// A secret read from a file may bring a byte order mark and a line end.
		mac := hmac.New(sha256.New, []byte(strings.Trim(secret, "\ufeff\r\n")))
		mac.Write([]byte(timestamp + "."))
		mac.Write(body)
		h.Set("X-AgentAPI-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
}

// plainly passes on only errors that cannot quote the receiver, which may echo our request.
func plainly(ctx context.Context, err error, timeout time.Duration) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %s", timeout)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return header
	}
	return errors.New("the connection ended without an HTTP answer")
}

// HostOf is the part of a URL that is safe to record.
func HostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}
