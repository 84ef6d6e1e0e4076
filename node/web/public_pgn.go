package web

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/chess"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/pgnfeed"
)

// A pgnSource is the rounds that a request for PGN may be answered from, the newest first.
type pgnSource []pgnRound

type pgnRound struct {
	match *node.Match
	node.Round
}

// pgn finds what the query names. Whatever it leaves out is the newest or, for the seat, the only one.
func (p *publicAnswers) pgn(r *http.Request) (source pgnSource, _ error) {
	query, events, seats := r.URL.Query(), []string{}, []string{}
	differs := func(noun, name string) bool { return query.Has(noun) && !names.Same(name, query.Get(noun)) }
	if len(r.URL.RawQuery) > longestQuery {
		return nil, invalid("the address is too long: name just a match, a seat and a round")
	}
	for _, m := range p.matches {
		if m.brief.Game != chess.Name || differs("match", m.brief.Name) || differs("tournament", m.brief.Tournament) {
			continue
		}
		event := url.Values{"tournament": {m.brief.Tournament}}
		if m.brief.Tournament == "" {
			event = url.Values{"match": {m.brief.Name}}
		}
		events = append(events, "?"+event.Encode())
		for _, seat := range m.brief.Seats {
			seats = append(seats, "seat="+url.QueryEscape(seat))
		}
		for _, airing := range m.whole().Rounds {
			if !differs("seat", airing.Seat) && !differs("round", strconv.Itoa(airing.Number)) && airing.State != node.Void {
				source = append(source, pgnRound{m.match, airing.Round})
			}
		}
	}
	slices.Sort(events)
	slices.Sort(seats)
	switch events, seats = slices.Compact(events), slices.Compact(seats); {
	case len(events) == 0:
		return nil, refuse(http.StatusNotFound, "there is no such match of chess: see the list of matches")
	case len(events) > 1:
		return nil, invalid("several events are public here: end the address with one of %s", names.Some(events, " "))
	case len(seats) > 1 && !query.Has("seat"):
		return nil, invalid("several seats have boards: add one of %s to the address", names.Some(seats, " "))
	}
	slices.SortStableFunc(source, func(a, b pgnRound) int { return b.Airs.Compare(a.Airs) })
	return source, nil
}

// servePGN sends the newest version that has aired.
func (p *publicReplays) servePGN(w http.ResponseWriter, r *http.Request, source pgnSource) {
	p.inTurn(w, r, func(w http.ResponseWriter) error {
		for _, round := range source {
			version, err := p.newestPGN(r, round)
			if err != nil && !errors.Is(err, node.ErrVoid) {
				return errNoReplay
			} else if err == nil && version != nil {
				version.ServeHTTP(w, r)
				return nil
			}
		}
		return refuse(http.StatusNotFound, "no game has aired there yet: ask again later")
	})
}

// newestPGN returns nil if nothing of a round has aired.
func (p *publicReplays) newestPGN(r *http.Request, round pgnRound) (*pgnfeed.Version, error) {
	if !hasReplay(round.Round) {
		version, err := p.feeds.Newest(round.match, round.Seat, round.Number)
		if errors.Is(err, node.ErrInvalid) && version != nil { // the public's status is a moment old
			err = nil
		}
		return version, err
	}
	file, _, err := p.cache.Open(r.Context(), round.match.ArchiveFile(round.Seat, round.Number))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(file)
	if len(data) == 0 {
		return nil, err
	}
	return pgnfeed.NewVersion(data), err
}
