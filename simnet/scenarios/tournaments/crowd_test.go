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

func TestOnlyASeats65thGameWaits(t *testing.T) {
	run(t, func(s scene) {
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		var recorders []*node.Recorder
		for range 65 {
			recorder, err := ann.Record(node.PlayConfig{})
			s.Must(err)
			recorders = append(recorders, recorder)
			time.Sleep(50 * time.Millisecond)
		}
		time.Sleep(3 * time.Second)
		rounds, problem := len(semi.Status().Rounds), ann.Status().Tournaments[0].Problem
		if rounds != 64 || !strings.HasPrefix(problem, "the host does not take a play yet") {
			t.Errorf("the host has %d rounds, and the player reads %q", rounds, problem)
		}
		s.Must(recorders[0].Close())
		s.await("its turn", func() bool { return len(semi.Status().Rounds) == 65 })
	})
}

func TestFilesThatGrowSideBySideAreOfTheMatchInWhichTheyBegan(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		ann, dir := s.entrant("ann"), t.TempDir()
		followed := make(chan error, 1)
		ctx, stop := context.WithCancel(s.T.Context())
		defer stop()
		go func() { followed <- ann.Follow(ctx, dir, node.FollowConfig{Idle: 3 * time.Second}) }()
		var games []*stage.Game
		for i := range 9 {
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

// The host has not heard of the play, and ages leave out the time in which no recorder ran.
func TestGameThatBeganOutOfTouchIsResumedAfterTheClosing(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		ann, config := s.entrant("ann"), node.PlayConfig{Source: "board"}
		time.Sleep(time.Second)
		mend := ann.Cut()
		_, err := ann.Record(config)
		s.Must(err)
		time.Sleep(3 * time.Second)
		s.Must(errors.Join(s.Host.CloseMatch("semi"), ann.Kill(), s.Server.Stop()))
		mend()
		time.Sleep(delay)
		ann = s.startAt(ann.Site)
		_, err = ann.Resume(s.T.Context(), config, func(node.Record) error { return nil })
		s.Must(errors.Join(err, s.StartHost()))
		time.Sleep(delay)
		if rounds, unsent := s.match("semi").Status().Rounds, s.unsent(ann.Site); len(rounds) != 1 || len(unsent) > 0 {
			t.Errorf("the match has %d rounds, and the player keeps %+v", len(rounds), unsent)
		}
	})
}
