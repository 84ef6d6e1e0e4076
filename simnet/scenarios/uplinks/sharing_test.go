package uplinks

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

func withSeats(count int) node.Settings {
	settings := node.Settings{Delay: 10 * time.Second}
	for i := range count {
		settings.Players = append(settings.Players, fmt.Sprint("seat", i))
	}
	return settings
}

// followAll starts spectators of every seat, and counts the bytes that they play.
func (s scene) followAll(size int) (sites []*stage.Site, played *atomic.Int64) {
	var screens []stage.Screen
	played = new(atomic.Int64)
	for _, seat := range s.Settings.Players {
		screens = append(screens, stage.Screen{
			Pick: node.Pick{Seat: seat}, Play: func(r node.Record) { played.Add(int64(len(r.Data))) }, Fail: func(err error) { s.T.Error(err) },
		})
	}
	for i := range size {
		sites = append(sites, s.Site(fmt.Sprint("viewer", i)))
		sites[i].Show(screens)
		time.Sleep(time.Second)
	}
	return sites, played
}

// More come than the host has places for, so some depend on visits and on each other.
func TestWaitingForManySeatsCostsLittle(t *testing.T) {
	const size, watched = 10, 2 * time.Minute
	harness.Run(t, withSeats(64), harness.Lossy, func(s scene) {
		sites, played := s.followAll(size)
		s.At(90 * time.Second)
		audience := meter(sites...)
		time.Sleep(watched)
		down, _ := audience()
		s.atMost("bytes a second", down/watched.Seconds(), 1000)
		if watching := s.Host.Status().Matches[0].Audience; watching != size {
			s.T.Errorf("the host counts %d", watching)
		}
		game := s.play("seat63", 1000, 5*time.Second)
		<-game.Done
		if time.Sleep(s.Settings.Delay + harness.Slack); played.Load() != int64(size*len(game.Bytes())) {
			s.T.Errorf("they have played %d bytes of %d each", played.Load(), len(game.Bytes()))
		}
	})
}

func TestFurtherSeatsCostLittleBeyondTheirBytes(t *testing.T) {
	const size, seats, rate, watched = 12, 6, 2300, 20 * time.Second
	harness.Run(t, withSeats(seats), harness.Lossy, func(s scene) {
		sites, played := s.followAll(size)
		var games []*stage.Game
		for _, seat := range s.Settings.Players {
			games = append(games, s.play(seat, rate, 2*watched))
			time.Sleep(170 * time.Millisecond) // so that no two share a packet
		}
		time.Sleep(watched)
		audience := meter(sites...)
		time.Sleep(watched)
		down, _ := audience()
		s.atMost("bytes a second", down/watched.Seconds(), 1.15*seats*rate+1300+150*(seats-1))
		time.Sleep(s.Settings.Delay + harness.Slack)
		if want := size * seats * len(games[0].Bytes()); played.Load() != int64(want) {
			s.T.Errorf("they have played %d bytes of %d", played.Load(), want)
		}
	})
}

func TestARerunIsCarriedByThoseWhoFetchIt(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 2 * time.Second}, harness.Lossy, func(s scene) {
		game := s.play("alice", 50_000, 20*time.Second)
		s.At(time.Minute)
		host := meter(s.Server)
		s.Whole(game, s.Audience(20, node.Pick{Round: 1})...)
		_, up := host()
		s.atMost("the host's copies", up/float64(len(game.Bytes())), 4)
	})
}
