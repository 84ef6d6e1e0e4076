package link

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func seat(name string) string {
	t := tickettest.Ticket(ticket.Player)
	t.Seat = name
	return t.String()
}

func TestPick(t *testing.T) {
	watch, relay := tickettest.Ticket(ticket.Watch).String(), tickettest.Ticket(ticket.Relay).String()
	moved := tickettest.Ticket(ticket.Watch)
	moved.Host.Addrs = []string{"/ip4/192.0.2.9/tcp/1"}
	cup, other := tickettest.OfTournament(ticket.Watch).String(), tickettest.Ticket(ticket.Watch)
	other.Terms.ID[0]++
	output := strings.Join([]string{"For ann", seat("ann"), "For bob", seat("bob"), "For machines", relay, "For spectators", watch}, "\n")
	for _, c := range []struct {
		text          string
		kind          ticket.Kind
		want, refusal string
	}{
		{text: output, kind: ticket.Watch, want: watch},
		{text: output, kind: ticket.Relay, want: relay},
		{text: output + "\n" + moved.String(), kind: ticket.Watch, want: moved.String()},
		{text: seat("ann") + " " + watch, kind: ticket.Player, want: seat("ann")},
		{text: relay, kind: ticket.Watch, want: relay},
		{text: tickettest.OfTournament(ticket.Player).String() + "\n" + cup, kind: ticket.Watch, want: cup},
		{text: cup + "\n" + watch + "\n" + other.String(), kind: ticket.Watch, refusal: "more than one"},
		{text: output, kind: ticket.Player, refusal: "more than one player ticket here (player ann in "},
		{text: output, kind: ticket.Caster, refusal: "no caster ticket"},
		{text: output[:len(output)-5], kind: ticket.Watch, refusal: "cut short"},
		{text: seat("ann") + "\n" + seat("bob")[:len(seat("bob"))-3], kind: ticket.Player, refusal: "since the ticket is cut short"},
	} {
		got, err := Pick(c.text, c.kind)
		if c.refusal != "" {
			testkit.WantError(t, err, fault.ErrInvalid, c.refusal)
			if likeASecret.MatchString(err.Error()) {
				t.Errorf("%v shows a ticket", err)
			}
		} else if err != nil || got.String() != c.want {
			t.Errorf("for a %s ticket: got a %s ticket, %v", c.kind, got.Kind, err)
		}
	}
}

var pages = map[string]string{
	"http://cup.example:8000":                               "http://cup.example:8000/watch.ticket",
	"HTTP://cup.example/?match=a%20b#top":                   "http://cup.example/watch.ticket?match=a%20b",
	"https://cup.example/live?tournament=cup":               "https://cup.example/live/watch.ticket?tournament=cup",
	"https://cup.example/a%2Fb/index.html":                  "https://cup.example/a%2Fb/watch.ticket",
	"http://[::1]:80/watch.ticket?match=m":                  "http://[::1]:80/watch.ticket?match=m",
	"Watch (at http://cup.example/?match=m), or not":        "http://cup.example/watch.ticket?match=m",
	"See http://cup.example/?match=final(2).":               "http://cup.example/watch.ticket?match=final(2)",
	"[http://cup.example](http://cup.example/)":             "http://cup.example/watch.ticket",
	`<a href="http://cup.example/?a=1&amp;match=m">now</a>`: "http://cup.example/watch.ticket?a=1&match=m",
	"192.0.2.1:8000/?match=m\n":                             "http://192.0.2.1:8000/watch.ticket?match=m",
	"localhost:8000":                                        "http://localhost:8000/watch.ticket",
	"cup.example/?match=m":                                  "https://cup.example/watch.ticket?match=m",
	"wacth.ticket":                                          "",
	"my.files/watch.ticket":                                 "",
	`C:\cup\watch.ticket`:                                   "",
	"20:15":                                                 "",
	"ftp://cup.example":                                     "",
	"http://a.example or http://b.example":                  "",
}

func TestAddresses(t *testing.T) {
	for text, want := range pages {
		if got, err := onlyAddress(text); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q gives %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzText(f *testing.F) {
	for text := range pages {
		f.Add(text)
	}
	f.Add(seat("ann") + " " + seat("bob"))
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := onlyAddress(text); err == nil && (at.Scheme != "http" && at.Scheme != "https" || !strings.HasSuffix(at.Path, ".ticket")) {
			t.Fatalf("%q gives %v", text, at)
		}
		if _, err := Pick(text, ticket.Player); err != nil {
			testkit.WantError(t, err, fault.ErrInvalid)
		}
	})
}

// A site answers requests without a network.
type site http.HandlerFunc

func (s site) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s(w, r)
	return w.Result(), r.Context().Err()
}

func answering(status int, body string) site {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "http://cup.example/")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const address = "https://me:secret@cup.example/?key=secret"
		watch := tickettest.Ticket(ticket.Watch).String()
		if got, err := Fetch(context.Background(), answering(200, watch+"\n"), address); err != nil || got.String() != watch {
			t.Errorf("got %v", err)
		}
		for _, c := range []struct {
			site site
			kind error
			want string
		}{
			{answering(404, `{"error":"choose\u001b one of a, b"}`), fault.ErrInvalid, "one of a, b"},
			{answering(404, `{"error":"`+watch+`"}`), fault.ErrInvalid, "dc-watch-…"},
			{answering(200, "<html>"), fault.ErrInvalid, "public page"},
			{answering(200, watch+strings.Repeat(" ", maxAnswer)), fault.ErrInvalid, "gives no ticket"},
			{answering(200, seat("ann")), fault.ErrInvalid, "must not be public"},
			{answering(302, ""), fault.ErrInvalid, "from https to http"},
			{answering(502, ""), fault.ErrUnreachable, "502"},
			{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, fault.ErrUnreachable, "does not answer"},
		} {
			_, err := Fetch(context.Background(), c.site, address)
			if testkit.WantError(t, err, c.kind, c.want); strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("%q shows too much", err)
			}
		}
	})
}
