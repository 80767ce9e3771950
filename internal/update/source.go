package update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// A Source is a releases page laid out as GitHub's: latest redirects to tag/TAG, and the files are
// at download/TAG/NAME. Unlike GitHub's API, those have no hourly limit for machines that share an
// address.
type Source struct {
	page   *url.URL
	client *http.Client
}

// A Release is one published version.
type Release struct {
	Version Version
	tag     string
}

// NewSource checks the address of a releases page.
func NewSource(address string) (*Source, error) {
	page, err := url.Parse(address)
	if err != nil || page.Hostname() == "" {
		return nil, errors.New("the release URL is not an address such as https://github.com/OWNER/REPO/releases")
	}
	if !isProtected(page) {
		return nil, fmt.Errorf("the release URL %s must use https, or http on a loopback address", page.Redacted())
	}
	return &Source{page: page, client: &http.Client{CheckRedirect: checkRedirect}}, nil
}

// isProtected is false where the network could swap a binary and its checksum together.
func isProtected(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("refused a redirect from https to %s", next.URL.Scheme)
	case !isProtected(next.URL):
		return fmt.Errorf("refused a redirect to %s without https", next.URL.Host)
	case len(via) >= 10:
		return errors.New("too many redirects")
	}
	return nil
}

// Latest finds the newest release.
func (s *Source) Latest(ctx context.Context) (Release, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	latest := s.page.JoinPath("latest")
	// A mirror needs no page for each tag, so the redirect to one is read and not followed.
	var tag string
	client := *s.client
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if err := checkRedirect(next, via); err != nil {
			return err
		}
		if tag = tagOf(next.URL); tag != "" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	response, err := get(ctx, &client, latest)
	if err != nil {
		return Release{}, fmt.Errorf("cannot get %s: %w", latest.Redacted(), err)
	}
	_ = response.Body.Close() // nothing in it is needed
	if tag == "" {
		return Release{}, fmt.Errorf("found no release: %s answers %s, and does not redirect to a tag", latest.Redacted(), status(response))
	}
	version, err := ParseVersion(tag)
	if err != nil {
		return Release{}, fmt.Errorf("the latest release's tag %w", err)
	}
	return Release{Version: version, tag: tag}, nil
}

func tagOf(u *url.URL) string {
	parts := strings.Split(u.Path, "/")
	if n := len(parts); n >= 2 && parts[n-2] == "tag" {
		return parts[n-1]
	}
	return ""
}

// download copies one file of a release, which may have up to limit bytes.
func (s *Source) download(ctx context.Context, to io.Writer, release Release, name string, limit int64) (err error) {
	file := s.page.JoinPath("download", release.tag, name)
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot download %s: %w", file.Redacted(), err)
		}
	}()
	response, err := get(ctx, s.client, file)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errors.New(status(response))
	}
	size := response.ContentLength
	if size <= limit {
		size, err = io.Copy(to, io.LimitReader(response.Body, limit+1))
	}
	if size > limit {
		return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return err
}

func get(ctx context.Context, client *http.Client, u *url.URL) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // after a redirect, its address is long and signed
	}
	return response, err
}

// status keeps the server's own words off the user's terminal.
func status(response *http.Response) string {
	return fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
