package link

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

const (
	fetchTime    = 15 * time.Second
	maxAnswer    = 64 << 10
	maxRedirects = 5
	maxReason    = 400
)

// Fetch returns the watch ticket that the page in a text hands out. Its errors name only the
// page's machine, since the rest of an address may hold a secret.
func Fetch(ctx context.Context, through http.RoundTripper, text string) (ticket.Ticket, error) {
	at, err := onlyAddress(text)
	if err != nil {
		return ticket.Ticket{}, err
	}
	site := at.Scheme + "://" + at.Host
	status, body, err := get(ctx, through, at)
	switch {
	case ctx.Err() != nil:
		return ticket.Ticket{}, ctx.Err()
	case errors.Is(err, errRedirected):
		return ticket.Ticket{}, fault.Invalid("the page at %s %w: open it in a browser, and copy the address that it ends at", site, errRedirected)
	case err != nil:
		return ticket.Ticket{}, fault.Unreachable("the page at %s cannot be reached (%s): check the address, or ask the organiser for the ticket itself", site, cause(err))
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return ticket.Ticket{}, fault.Unreachable("the page at %s is out of order (HTTP status %d): try again, or ask the organiser for the ticket itself", site, status)
	}
	var refusal struct{ Error string }
	if status != http.StatusOK && json.Unmarshal(body, &refusal) == nil && refusal.Error != "" {
		return ticket.Ticket{}, fault.Invalid("the page at %s gives no ticket: %s", site, quotable(refusal.Error))
	}
	if status != http.StatusOK || len(body) > maxAnswer || !strings.HasPrefix(string(body), "dc-") {
		return ticket.Ticket{}, fault.Invalid("the page at %s gives no ticket (HTTP status %d): give the address of a host's public page, or the ticket itself", site, status)
	}
	t, err := Pick(string(body))
	if err == nil && t.Kind != ticket.Watch {
		return ticket.Ticket{}, fault.Invalid("the page at %s gives a %s ticket, which must not be public: tell the organiser", site, t.Kind)
	}
	return t, err
}

var errRedirected = errors.New("redirects too often, or from https to http")

func get(ctx context.Context, through http.RoundTripper, at *url.URL) (status int, body []byte, _ error) {
	client := http.Client{Transport: through, Timeout: fetchTime, CheckRedirect: func(next *http.Request, past []*http.Request) error {
		if len(past) > maxRedirects || past[len(past)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
			return errRedirected
		}
		next.Header.Del("Referer")
		return nil
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	if err != nil {
		return 0, nil, err
	}
	request.Close = true
	answer, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = answer.Body.Close() }() // it has been read
	body, err = io.ReadAll(io.LimitReader(answer.Body, maxAnswer+1))
	return answer.StatusCode, body, err
}

// cause leaves out the address, which net/http repeats in full.
func cause(err error) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "it does not answer"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return quotable(err.Error())
}

var likeASecret = regexp.MustCompile(`[[:alnum:]]{40,}`)

// quotable makes a stranger's words fit for one line of an error.
func quotable(words string) string {
	words = names.Line(likeASecret.ReplaceAllString(words, "…"))
	if len(words) > maxReason {
		return strings.ToValidUTF8(words[:maxReason], "") + "…"
	}
	return words
}
