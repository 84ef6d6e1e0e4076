package web

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/live"
)

// terms asks for the host's addresses only where they matter, since its status covers every match.
func (a *administration) terms(m hosted, status node.MatchStatus, host func() node.Status) Terms {
	s := m.Settings()
	if match, ok := m.(*node.Match); ok && match.Tournament() != nil && !status.Closed { // its relays come once it is listed
		status = match.Tournament().Status()
	}
	hasRelay := slices.ContainsFunc(status.Roster, func(who node.Member) bool { return who.Kind == node.RelayMember && !who.Left })
	return Terms{
		LeadSeconds: s.Lead.Seconds(), IntervalSeconds: s.Interval.Seconds(), GraceSeconds: s.Grace.Seconds(),
		Game: s.Game, SameGame: s.SameGame, HoldPauses: s.HoldPauses, Shield: s.Shield, Direct: s.Direct, Public: m.Public(), Listing: a.listing(m),
		NeedsRelay: !hasRelay && !status.Closed && (s.Shield || !s.Direct && onInternet(host().Addrs)),
	}
}

// onInternet reports whether anybody outside the host's private network could join.
func onInternet(addrs []string) bool {
	return slices.ContainsFunc(addrs, func(text string) bool {
		addr, err := multiaddr.NewMultiaddr(text)
		return err == nil && !manet.IsPrivateAddr(addr)
	})
}

// A description is all about a match but its tickets.
type description struct {
	node.MatchStatus
	Terms
	// Players and Casters have tickets now. The status's seats include some that were removed.
	Players  []string `json:"players"`
	Casters  []string `json:"casters"`
	Dir      string   `json:"dir"`
	Archives []string `json:"archives"`
	// Matches names a tournament's, oldest first.
	Matches []string `json:"matches,omitempty"`
	// The traffic is nil until there are two samples, and for an idle match.
	Received *float64 `json:"received_bytes_per_second"`
	Sent     *float64 `json:"sent_bytes_per_second"`
}

func (a *administration) list(*http.Request) (any, error) {
	matches := a.describeAll(a.host.Status(), func(string) bool { return true })
	return map[string]any{"matches": matches}, nil
}

// overview is what the dashboard asks for every second. Only the match that is on the
// screen comes with its history.
func (a *administration) overview(r *http.Request) (any, error) {
	host, shown := a.host.Status(), r.URL.Query().Get("match")
	return struct {
		node.Status
		Matches     []description `json:"matches"`
		Tournaments []description `json:"tournaments"`
	}{host, a.describeAll(host, func(name string) bool { return name == shown }), a.describeTournaments(host)}, nil
}

func (a *administration) listTournaments(*http.Request) (any, error) {
	return map[string]any{"tournaments": a.describeTournaments(a.host.Status())}, nil
}

func (a *administration) describeTournaments(host node.Status) []description {
	all := []description{}
	for _, t := range a.host.Tournaments() {
		all = append(all, a.summarise(t, t.Status(), func() node.Status { return host }))
	}
	return all
}

func (a *administration) describeAll(host node.Status, withHistory func(name string) bool) []description {
	matches := []description{}
	for m, status := range live.Matches(a.host, host) {
		d := a.summarise(m, status, func() node.Status { return host })
		if withHistory(d.Name) {
			d.Archives = archives(m)
		} else {
			d.Rounds = live.Rounds(d.Rounds)
		}
		matches = append(matches, d)
	}
	return matches
}

func (a *administration) describe(m hosted) description {
	d := a.summarise(m, m.Status(), a.host.Status)
	for _, match := range matchesOf(m) {
		d.Archives = append(d.Archives, archives(match)...)
	}
	return d
}

// summarise leaves out the archives, and an idle match asleep.
func (a *administration) summarise(m hosted, status node.MatchStatus, host func() node.Status) description {
	s := m.Settings()
	d := description{
		MatchStatus: status, Terms: a.terms(m, status, host), Players: append([]string{}, s.Players...), Casters: append([]string{}, s.Casters...),
		Dir: absolute(m.Dir()), Archives: []string{},
	}
	match, isMatch := m.(*node.Match)
	if !isMatch {
		d.Matches = namesOf(matchesOf(m))
	}
	if !isMatch || live.Idle(status) {
		return d
	}
	if samples := match.Diagnostics().Samples; len(samples) >= 2 {
		from, to := samples[len(samples)-2], samples[len(samples)-1]
		if seconds := to.Time.Sub(from.Time).Seconds(); seconds > 0 {
			d.Received = new(math.Round((float64(to.BytesReceived) - float64(from.BytesReceived)) / seconds))
			d.Sent = new(math.Round((float64(to.BytesSent) - float64(from.BytesSent)) / seconds))
		}
	}
	return d
}

// archives is never nil, since JSON shows it as a list.
func archives(m *node.Match) []string {
	return append([]string{}, names.ArchivesIn(archiveFolder(m))...)
}

func archiveFolder(m *node.Match) string {
	return filepath.Join(absolute(m.Dir()), names.ArchiveFolder)
}

// absolute makes a path mean the same to an asker in another folder.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// longestWait is under the time after which proxies give up on a quiet request.
const longestWait = 25 * time.Second

type eventPage struct {
	Events []node.MatchEvent `json:"events"`
	// After is what to ask with next time.
	After uint64 `json:"after"`
	// Over says that the match is closed and off the air.
	Over bool `json:"over"`
}

func events(m hosted, r *http.Request) (any, error) {
	query := r.URL.Query()
	after, err := strconv.ParseUint(cmp.Or(query.Get("after"), "0"), 10, 64)
	if err != nil {
		return nil, invalid(`"after" is not an event's number: give that of the last one that you have, or 0`)
	}
	public, err := strconv.ParseBool(cmp.Or(query.Get("public"), "false"))
	wait, bad := strconv.ParseBool(cmp.Or(query.Get("wait"), "false"))
	if err != nil || bad != nil {
		return nil, invalid(`"public" and "wait" are switches: give true or false`)
	}
	if after > 0 && len(m.Events(after-1)) == 0 {
		return nil, invalid("the match has had no event %d, so it may have been deleted and made again: start from 0", after)
	}
	page := readEvents(m, after, public)
	if wait && page.After == after && !page.Over {
		ctx, cancel := context.WithTimeout(r.Context(), longestWait)
		defer cancel()
		if _, err := m.WaitEvents(ctx, after); err == nil {
			page = readEvents(m, after, public)
		}
	}
	return page, nil
}

func readEvents(m hosted, after uint64, public bool) eventPage {
	page := eventPage{Events: []node.MatchEvent{}, After: after}
	for _, e := range m.Events(after) {
		page.After, page.Over = e.Number, page.Over || isClosing(e)
		if e.Public || !public {
			page.Events = append(page.Events, e)
		}
	}
	// Only a match that is closed can have had that event, so a live one's history stays unread.
	if !page.Over && after > 0 && m.PublicStatus().Closed {
		page.Over = slices.ContainsFunc(m.Events(0), func(e node.MatchEvent) bool { return isClosing(e) && e.Number <= after })
	}
	return page
}

func isClosing(e node.MatchEvent) bool { return e.Kind == "closed" }
