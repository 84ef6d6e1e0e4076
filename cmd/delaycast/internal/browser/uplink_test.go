package browser

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delaycast/delaycast/node"
)

// A proxy adds the figure to the host's answers, since it takes a whole audience to cause it.
func TestDashboardTellsOfMissingUplink(t *testing.T) {
	b, c := newTab(t), newCup(t)
	c.open(t, "final", node.Settings{Players: []string{"alice"}})
	target, err := url.Parse(c.server.Process().URL)
	must(t, err)
	var starved atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // the browser leaves in the middle of a request
	proxy.ModifyResponse = func(r *http.Response) error {
		body, err := io.ReadAll(r.Body)
		if _ = r.Body.Close(); starved.Load() { // it has been read
			body = bytes.ReplaceAll(body, []byte(`"delay_seconds":`), []byte(`"missing_uplink_bytes_per_second":300000,"delay_seconds":`))
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
		r.Header.Del("Content-Length")
		return err
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	_, secret, _ := strings.Cut(c.server.SignInURL(), "#")
	b.open(server.URL + "/#match=final&" + secret)
	b.shows("main", "Repair window")

	starved.Store(true)
	b.shows(".alerts .warn", "Audience lacks 2.4 Mbit/s of uplink in final")
	b.shows("p.notice.warn", "The audience lacks 2.4 Mbit/s of uplink, which the host is making up. A relay would take that over.")
	b.isSound()
	starved.Store(false)
	b.until(`!document.body.textContent.includes("uplink")`)
}
