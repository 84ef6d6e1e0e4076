package tournaments

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// A sighting is what one reader got of one round.
type sighting struct {
	stage.Timeline
	// site is nil for the host's archive.
	site        *stage.Site
	match, seat string
	round       int
	err         error
}

func (s *sighting) String() string {
	who := "the archive"
	if s.site != nil {
		who = filepath.Base(s.site.Config.Dir)
	}
	return fmt.Sprintf("%s has %d bytes of %s/%s/%d (%v)", who, len(s.Bytes()), s.match, s.seat, s.round, s.err)
}

// follow reads every round that a spectator hears of, and times the organiser's acts, until the tournament is over.
func (k *knockout) follow(ctx context.Context, site *stage.Site, s *node.Spectator) {
	var reading sync.WaitGroup
	defer reading.Wait()
	for known := map[string]bool{}; ctx.Err() == nil; {
		changed, status := s.Changed(), s.Status()
		k.checkActs(site, status)
		for _, m := range status.Matches {
			for _, seat := range m.Seats {
				if !known[m.ID+seat] {
					known[m.ID+seat] = true
					reading.Go(func() { k.read(ctx, site, s, m.Name, seat, seat == m.Seats[0]) })
				}
			}
		}
		if status.Tournaments[0].Closed {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (k *knockout) checkActs(site *stage.Site, status node.Status) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range status.Matches {
		if m.Closed && !k.restored {
			k.toldClosed[m.Name] = true
		}
	}
	for _, a := range k.acts {
		// The last block is sealed up to an interval after its first byte, and may be on its way.
		if age := time.Since(a.follows); a.shows != nil && age < site.Delay(delay)-a.lead-time.Second && a.shows(status) {
			k.T.Errorf("at %v %s knows that %s, %v after a byte that came before it", time.Since(k.Began), site.Name, a.name, age)
		}
	}
}

func (k *knockout) read(ctx context.Context, site *stage.Site, s *node.Spectator, match, seat string, first bool) {
	in, err := s.Match(ctx, match)
	for ; errors.Is(err, node.ErrUnreachable); in, err = s.Match(ctx, match) {
		k.Total.Add("joins of a match while the host was out of reach", 1)
	}
	if err != nil {
		if ctx.Err() == nil {
			k.T.Errorf("%s cannot join %s: %v", site.Name, match, err)
		}
		return
	}
	defer func() { _ = in.Close() }()
	for round := 1; ctx.Err() == nil && (first || !in.Ticket().SameGame()); round++ {
		got := &sighting{site: site, match: match, seat: seat, round: round}
		viewer, err := in.Watch(ctx, node.Pick{Seat: seat, Round: round})
		if err == nil {
			_, err = io.Copy(got, viewer)
			_ = viewer.Close() // it cannot fail
		}
		if errors.Is(err, node.ErrInvalid) {
			return
		}
		got.err = cmp.Or(ctx.Err(), err)
		k.mu.Lock()
		k.seen = append(k.seen, got)
		k.mu.Unlock()
	}
}

// judge runs once every fault is over.
func (k *knockout) judge() {
	for deadline := time.Now().Add(5 * time.Minute); !k.cup().PublicStatus().Closed; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			state, _ := json.Marshal(k.Host.Status()) // it has no value that JSON lacks
			k.T.Fatalf("the tournament does not end: %s", state)
		}
	}
	late := &person{Site: k.siteOf("")}
	k.startSpectator(late)
	done := make(chan struct{})
	go func() {
		defer close(done)
		k.following.Wait()
	}()
	select {
	case <-done:
	case <-time.After(5 * time.Minute):
		for _, p := range append(k.people, late) {
			if p.stop != nil {
				p.stop()
			}
		}
		k.T.Errorf("somebody waits for ever: %v", slices.DeleteFunc(slices.Clone(k.seen), func(s *sighting) bool { return s.err == nil }))
	}
	k.readArchives()
	found := map[*game][]*sighting{}
	for _, s := range k.seen {
		for _, g := range k.judgeSighting(s) {
			found[g] = append(found[g], s)
		}
	}
	for i, g := range k.games {
		if problem := k.judgeGame(g, found[g], late.Site); problem != "" {
			k.T.Errorf("game %d %s: %v; its player has %+v", i, problem, found[g], k.unsent(g.player.Site))
		}
		for _, p := range k.people {
			if p.stop != nil && p.Met(g.player.Machine) {
				k.T.Errorf("%s has exchanged a packet with %s", p.Name, g.player.Name)
			}
		}
	}
	k.TimeKeys()
}

func (k *knockout) readArchives() {
	for _, m := range k.cup().Matches() {
		for _, r := range m.Status().Rounds {
			if a, err := node.OpenArchive(filepath.Join(m.Dir(), "archive", fmt.Sprint(cmp.Or(r.Seat, "round"), "-", r.Number, ".dcast"))); err == nil {
				s := &sighting{match: m.Name(), seat: r.Seat, round: r.Number}
				s.err = a.Export(s)
				k.Must(a.Close())
				k.seen = append(k.seen, s)
			} else if r.State == node.Whole && !k.hasLost(m.Name()) {
				k.T.Errorf("round %d of %q in %s is whole, and has no archive: %v", r.Number, r.Seat, m.Name(), err)
			}
		}
	}
}

// judgeSighting returns the games that it is of: several, if it is of a same-game round.
func (k *knockout) judgeSighting(s *sighting) []*game {
	if s.err != nil && !errors.Is(s.err, node.ErrIncomplete) && !errors.Is(s.err, node.ErrVoid) && !errors.Is(s.err, context.Canceled) {
		k.T.Error(s)
	}
	if len(s.Bytes()) == 0 {
		return nil
	}
	games := slices.DeleteFunc(slices.Clone(k.games), func(g *game) bool { return !bytes.HasPrefix(g.whole, s.Bytes()) })
	if len(games) == 0 {
		k.T.Errorf("%v, which are no game's", s)
		return nil
	}
	g := games[0]
	switch lags := s.Lags(&g.Timeline); {
	case s.err == nil && len(s.Bytes()) != len(g.whole):
		k.T.Errorf("%v, and is not told that there were %d", s, len(g.whole))
	case s.match != g.match && !k.isForgotten(s.match) || !k.sameGame[s.match] && s.seat != g.player.Name:
		k.T.Errorf("%v, which %s played in %q", s, g.player.Name, g.match)
	case s.site == nil:
	case len(lags) > 0 && slices.Min(lags) < s.site.Delay(delay):
		k.T.Errorf("%v, some after %v", s, slices.Min(lags))
	case !g.voided.IsZero() && !slices.ContainsFunc(games, func(g *game) bool { return k.forgot || k.troubled(g.player, g.voided, g.voided.Add(5*time.Second)) }):
		if last, _ := g.TimeOf(len(s.Bytes()) - 1); last.Add(s.site.Delay(delay)).After(g.voided) {
			k.T.Errorf("%v, whose keys were not due when it was declared void", s)
		}
	}
	k.Total.Add("outputs checked", 1)
	return games
}

// isForgotten reports whether a game may go to a match since a restore lost its closing, of which nobody had been told.
func (k *knockout) isForgotten(match string) bool { return k.forgot && !k.toldClosed[match] }

// judgeGame says what is wrong with what became of a game.
func (k *knockout) judgeGame(g *game, sightings []*sighting, latecomer *stage.Site) (problem string) {
	<-g.Done
	kept := slices.ContainsFunc(k.unsent(g.player.Site), func(p node.UnsentPlay) bool { return p.Started.Sub(g.began).Abs() < time.Second })
	archived := slices.DeleteFunc(slices.Clone(sightings), func(s *sighting) bool { return s.site != nil })
	if len(archived) > 0 {
		g.round = archived[0].round
	}
	incomplete := func(s *sighting) bool { return errors.Is(s.err, node.ErrIncomplete) }
	overtaken := func(other *game) bool {
		return other.began.Before(g.began) && other.player == g.player && other.match == g.match && other.round > g.round
	}
	switch {
	case g.round > 0 && !k.restored && slices.ContainsFunc(k.games, overtaken):
		return "is numbered before an earlier game"
	case len(archived) > 1:
		return "is in several rounds"
	case g.Err != nil:
		k.Total.Add("games whose recorder was killed", 1)
	case g.match == "" && !kept && len(archived) == 0:
		return "was between matches, and its player does not have it"
	case g.match == "":
		k.Total.Add("games between matches", 1)
	case !g.voided.IsZero():
		k.Total.Add("games declared void", 1)
	case k.restored && (kept || len(archived) == 0 && k.hasLost(g.match) || slices.ContainsFunc(sightings, incomplete)):
		k.Total.Add("games that a restore lost, and that are told of", 1)
	case len(archived) == 0 || archived[0].err != nil:
		return "is not whole in the archive"
	case !slices.ContainsFunc(sightings, func(s *sighting) bool { return s.site == latecomer && s.err == nil }):
		return "is not whole for a latecomer"
	case !k.restored && slices.ContainsFunc(sightings, func(s *sighting) bool {
		return s.round != archived[0].round || s.err != nil && !errors.Is(s.err, context.Canceled)
	}):
		return "is not the same for everybody"
	default:
		k.Total.Add("games whole", 1)
	}
	return ""
}
