package server

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode"
)

// Config says where to listen and who gets in. Listen refuses a bad one with a line that names
// the flag to change.
type Config struct {
	// Bind is an IP address or a host name. Empty means loopback.
	Bind string
	// Port 0 picks a free port.
	Port int
	// Certificate, if set, makes it HTTPS.
	Certificate *tls.Certificate
	// Token is asked of every caller. APIKey is asked for every write, and also allows reads.
	Token, APIKey string
	// NoAuth lets in whoever can connect. APIKey still guards writes.
	NoAuth bool
	// AllowedHosts and AllowedOrigins add to the loopback names and to our own origin. Leave
	// them empty for the defaults. An entry may itself be a list split by commas or spaces.
	AllowedHosts, AllowedOrigins []string
	// ChatBasePath is a second address of the chat: the handler sees reads of it as reads of /chat.
	ChatBasePath string
	// The timeouts are those of http.Server. Streams are free of the read and write timeouts.
	ReadHeaderTimeout, ReadTimeout, WriteTimeout, IdleTimeout time.Duration
}

// NewToken returns a random secret that is safe to put in a URL or a shell command.
func NewToken() string { return rand.Text() }

// checked returns the config with its values tidied. Bind and the lists are checked where they
// are parsed.
func (c Config) checked() (Config, error) {
	if c.Port < 0 || c.Port > 65535 {
		return c, fmt.Errorf("--port %d is out of range: use 1 to 65535, or 0 for any free port", c.Port)
	}
	for flag, d := range map[string]time.Duration{
		"--read-header-timeout": c.ReadHeaderTimeout, "--read-timeout": c.ReadTimeout,
		"--write-timeout": c.WriteTimeout, "--idle-timeout": c.IdleTimeout,
	} {
		if d < 0 {
			return c, fmt.Errorf("%s %s is negative: give a duration such as 30s, or 0 for no limit", flag, d)
		}
	}
	var err error
	if c.Token, err = cleanSecret("--api-token", c.Token); err != nil {
		return c, err
	}
	if c.APIKey, err = cleanSecret("--api-key", c.APIKey); err != nil {
		return c, err
	}
	if c.NoAuth && c.Token != "" {
		return c, errors.New("--no-auth contradicts --api-token (or AGENTAPI_API_TOKEN): remove one of them")
	}
	if strings.ContainsAny(c.ChatBasePath, "?#\\") || strings.Contains(c.ChatBasePath, "://") {
		return c, fmt.Errorf("--chat-base-path %q is not a path: give one such as /chat", c.ChatBasePath)
	}
	if c.ChatBasePath = path.Join("/", trim(c.ChatBasePath)); c.ChatBasePath == "/" {
		c.ChatBasePath = chatPath
	}
	return c, nil
}

// cleanSecret never quotes the secret in an error.
func cleanSecret(flag, given string) (string, error) {
	secret := trim(given)
	if secret == "" && given != "" {
		return "", fmt.Errorf("%s is blank: give it a value", flag)
	}
	if strings.ContainsFunc(secret, unicode.IsControl) {
		return "", fmt.Errorf("%s holds a control character, which no client can send: use one line of printable text", flag)
	}
	return secret, nil
}

// trim drops what comes along when a value is read from a file.
func trim(s string) string { return strings.TrimSpace(strings.TrimPrefix(s, "\ufeff")) }

// entries flattens a list flag into lower-case words.
func entries(list []string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(trim(strings.Join(list, " ")), ",", " ")))
}
