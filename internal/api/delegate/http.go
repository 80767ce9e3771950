package delegate

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"
	"unicode/utf8"
)

// MaxMessage is the size of the largest JSON-RPC message that is read.
const MaxMessage = 1 << 20

// Serve gives an SDK's handler a body within the limit and with no BOM, and all the time that its reply takes.
func Serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxMessage))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		Refuse(w, http.StatusRequestEntityTooLarge, "the body is larger than 1 MiB")
		return
	} else if err != nil {
		Refuse(w, http.StatusBadRequest, "cannot read the body: "+err.Error())
		return
	} else if !utf8.Valid(body) { // the SDKs would silently replace such bytes
		Refuse(w, http.StatusBadRequest, "the body is not UTF-8")
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // it fails only where there is none to lift
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	next.ServeHTTP(w, r)
}

// Refuse answers a request that did not get as far as a protocol's own errors.
func Refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": reason}) // it fails only when the client has left
}
