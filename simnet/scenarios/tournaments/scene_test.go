package tournaments

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

const (
	delay = 20 * time.Second
	// gameLength is that of a game played with scene.play.
	gameLength = 10 * time.Second
)

// A scene has the tournament "cup" on its host, with four players and the caster dan.
type scene struct{ *harness.Scene }

func run(t *testing.T, test func(scene)) { runWith(t, node.Settings{}, test) }

func runWith(t *testing.T, settings node.Settings, test func(scene)) {
	t.Helper()
	harness.Run(t, node.Settings{Delay: delay, Grace: time.Minute}, harness.Lossy, func(s scene) {
		s.open(settings)
		test(s)
	})
}

func (s scene) open(settings node.Settings) {
	settings.Players, settings.Casters = []string{"ann", "bob", "cy", "di"}, []string{"dan"}
	settings.Delay, settings.CasterDelay, settings.Grace = delay, delay/4, time.Minute
	_, err := s.Host.OpenTournament("cup", settings)
	s.Must(err)
}

func (s scene) cup() *node.Tournament {
	s.T.Helper()
	t, err := s.Host.Tournament("cup")
	s.Must(err)
	return t
}

func (s scene) match(name string) *node.Match {
	s.T.Helper()
	m, err := s.Host.Match(name)
	s.Must(err)
	return m
}

func (s scene) pair(name string, players ...string) *node.Match {
	s.T.Helper()
	m, err := s.Host.OpenMatch(name, node.Settings{Tournament: "cup", Players: players})
	s.Must(err)
	return m
}

// siteOf returns a new site with the tournament's ticket for a person or, with "", for the audience.
func (s scene) siteOf(name string) *stage.Site {
	s.T.Helper()
	site, ticket := s.Site(cmp.Or(name, "fan")), s.cup().WatchTicket()
	if name != "" {
		var err error
		ticket, err = s.cup().SeatTicket(name)
		s.Must(err)
	}
	ticket, err := node.ParseTicket(ticket.String())
	s.Must(err)
	site.Ticket = &ticket
	return site
}

type entrant struct {
	*stage.Site
	*node.Player
}

func (s scene) entrant(name string) entrant { return s.startAt(s.siteOf(name)) }

func (s scene) startAt(site *stage.Site) entrant {
	s.T.Helper()
	p, err := site.NewPlayer("")
	s.Must(err)
	return entrant{site, p}
}

// play returns when the game has ended.
func (s scene) play(e entrant) *stage.Game {
	game := s.Record(e.Site, e.Player, s.Noise(gameLength))
	<-game.Done
	s.Must(game.Err)
	return game
}

func (s scene) spectator(name string) *node.Spectator {
	s.T.Helper()
	spectator, err := s.siteOf(name).NewSpectator()
	s.Must(err)
	return spectator
}

// rounds checks that a seat of a match has just these games in its archives, once all has aired.
func (s scene) rounds(match, seat string, games ...*stage.Game) {
	s.T.Helper()
	s.await(match+" to air", func() bool {
		rounds := slices.DeleteFunc(s.match(match).Status().Rounds, func(r node.Round) bool { return r.Seat != seat })
		return len(rounds) >= len(games) && !slices.ContainsFunc(rounds, func(r node.Round) bool { return r.State != node.Whole })
	})
	s.archives(match, seat, games...)
}

func (s scene) archives(match, seat string, games ...*stage.Game) {
	s.T.Helper()
	prefix := filepath.Join(s.match(match).Dir(), "archive", cmp.Or(seat, "round"))
	if files, _ := filepath.Glob(prefix + "-*.dcast"); len(files) != len(games) {
		s.T.Fatalf("%s has the archives %v, want %d", match, files, len(games))
	}
	for i, game := range games {
		a, err := node.OpenArchive(fmt.Sprint(prefix, "-", i+1, ".dcast"))
		s.Must(err)
		var got bytes.Buffer
		if err := errors.Join(a.CheckHost(s.cup().WatchTicket()), a.Export(&got), a.Close()); err != nil || !bytes.Equal(got.Bytes(), game.Bytes()) {
			s.T.Errorf("round %d of %s has %d bytes that are not its game's %d: %v", i+1, match, got.Len(), len(game.Bytes()), err)
		}
	}
}

// await returns when something has come true, and ends the test if it does not in ten minutes.
func (s scene) await(what string, holds func() bool) time.Time {
	s.T.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.T.Fatalf("gave up waiting for %s", what)
		}
	}
	return time.Now()
}

// listed returns what a spectator knows of a match, which has no name if that is nothing.
func listed(spectator *node.Spectator, match string) node.MatchStatus {
	for _, m := range spectator.Status().Matches {
		if m.Name == match {
			return m
		}
	}
	return node.MatchStatus{}
}

func (s scene) unsent(site *stage.Site) []node.UnsentPlay {
	plays, err := node.UnsentPlays(site.Config.Dir)
	s.Must(err)
	return plays
}

// restore kills the host, and starts it on a backup.
func (s scene) restore(backup string) {
	dir := s.Server.Config.Dir
	s.Must(errors.Join(s.Server.Kill(), os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(backup)), s.StartHost()))
}
