package agent

import (
	"bytes"
	"crypto/rand"
)

// PasswordPrefix tells our passwords from one that the user set for a server of their own.
const PasswordPrefix = "agentapi-"

// NewPassword makes the password of a server that an agent opens.
func NewPassword() string { return PasswordPrefix + rand.Text() }

// Redact takes a password, if there is one, out of a frame. The agent's commands inherit it, so
// `env` prints it.
func Redact(frame []byte, password string) []byte {
	if password == "" || !bytes.Contains(frame, []byte(password)) {
		return frame
	}
	return bytes.ReplaceAll(frame, []byte(password), []byte("[redacted]"))
}
