package session

import (
	"errors"
	"fmt"
)

// The kinds of refusal. Every error from a command wraps one, and has changed nothing unless it
// says so.
var (
	ErrInvalid  = errors.New("invalid")
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("not possible now")
	// ErrKeyReused is an idempotency key that came before with another message.
	ErrKeyReused = errors.New("idempotency key reused")
	ErrQueueFull = errors.New("queue full")
	ErrStorage   = errors.New("storage failed")
	ErrClosed    = errors.New("the server is stopping")
)

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

func storageError(err error) error {
	if err == nil {
		return nil
	}
	return refuse(ErrStorage, "the store failed, so nothing was changed: %v", err)
}
