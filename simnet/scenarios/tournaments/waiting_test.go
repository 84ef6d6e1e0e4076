package tournaments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// atOnce is how many new plays of a seat the host takes.
const atOnce = 8

// crowd starts so many games of one length that the last has to wait.
func (s scene) crowd(e entrant, length time.Duration) (games []*stage.Game) {
	for range atOnce + 1 {
		games = append(games, s.Record(e.Site, e.Player, stage.Noise(uint64(len(games)), 10, time.Second, length)))
		time.Sleep(time.Second)
	}
	time.Sleep(2 * time.Second)
	return games
}

func TestOrganiserSpoilsNoGameThatWaits(t *testing.T) {
	run(t, func(s scene) {
		semi, fan := s.pair("semi", "ann", "bob"), s.spectator("")
		games := s.crowd(s.entrant("ann"), 4*delay)
		s.Must(errors.Join(semi.SetScore("1-0"), s.Host.CloseMatch("semi")))
		s.pair("final", "ann", "cy")
		time.Sleep(2 * delay)
		s.Must(errors.Join(s.Server.Stop(), s.StartHost()))
		s.await("the news", func() bool { return listed(fan, "semi").Score != "" || listed(fan, "final").Name != "" })
		if rounds := s.match("semi").Status().Rounds; len(rounds) != len(games) || rounds[atOnce].Recording.Released == 0 {
			t.Errorf("the audience had the news before anything of the game that waited: the host has %d rounds", len(rounds))
		}
		s.rounds("semi", "ann", games...)
		s.await("all of the news", func() bool { return listed(fan, "semi").Closed && listed(fan, "final").Name != "" })
		s.archives("final", "ann")
	})
}

func TestOrganiserAndPlayerAreToldOfAGameThatWaits(t *testing.T) {
	run(t, func(s scene) {
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		games := s.crowd(ann, delay)
		if problem := semi.Status().Problem; !strings.HasPrefix(problem, "ann has 1 game waiting") || semi.PublicStatus().Problem != "" {
			t.Errorf("the organiser reads %q, and the public %q", problem, semi.PublicStatus().Problem)
		}
		if problem := ann.Status().Tournaments[0].Problem; !strings.HasPrefix(problem, "the host does not take a play yet") {
			t.Errorf("the player reads %q", problem)
		}
		<-games[atOnce].Done
		if problem := semi.Status().Problem; problem != "" {
			t.Errorf("no game waits, and the organiser reads %q", problem)
		}
	})
}

func TestFileThatWaitsIsOfTheMatchInWhichItBegan(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		ann, dir := s.entrant("ann"), t.TempDir()
		followed := make(chan error, 1)
		ctx, stop := context.WithCancel(s.T.Context())
		defer stop()
		go func() { followed <- ann.Follow(ctx, dir, node.FollowConfig{Idle: 3 * time.Second}) }()
		var games []*stage.Game
		for i := range atOnce + 1 {
			time.Sleep(time.Second)
			file, err := os.Create(filepath.Join(dir, fmt.Sprint(i, ".rep")))
			s.Must(err)
			games = append(games, ann.Play(file, s.Noise(delay)))
		}
		time.Sleep(3 * time.Second)
		s.Must(s.Host.CloseMatch("semi"))
		s.pair("final", "ann", "cy")
		time.Sleep(2 * delay)
		stop()
		s.Must(<-followed)
		if rounds := s.match("final").Status().Rounds; len(rounds) > 0 {
			t.Fatalf("the next match has %d rounds", len(rounds))
		}
		s.rounds("semi", "ann", games...)
	})
}

// The host has not heard of the play that waits, and ages leave out the time in which no recorder ran.
func TestGameThatWaitsIsResumedAfterTheClosing(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		ann := s.entrant("ann")
		config := func(i int) node.PlayConfig { return node.PlayConfig{Source: fmt.Sprint(i)} }
		for i := range atOnce + 1 {
			_, err := ann.Record(config(i))
			s.Must(err)
			time.Sleep(time.Second)
		}
		time.Sleep(2 * time.Second)
		s.Must(errors.Join(s.Host.CloseMatch("semi"), ann.Kill(), s.Server.Stop()))
		time.Sleep(delay)
		ann = s.startAt(ann.Site)
		_, err := ann.Resume(s.T.Context(), config(atOnce), func(node.Record) error { return nil })
		s.Must(errors.Join(err, s.StartHost()))
		time.Sleep(delay)
		if rounds, unsent := s.match("semi").Status().Rounds, s.unsent(ann.Site); len(rounds) != atOnce+1 || len(unsent) > 0 {
			t.Errorf("the match has %d rounds, and the player keeps %+v", len(rounds), unsent)
		}
	})
}
