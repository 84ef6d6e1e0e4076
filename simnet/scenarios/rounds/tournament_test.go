package rounds

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func (s scene) substitute(seat string) (*stage.Site, *node.Player) {
	s.T.Helper()
	site := s.SiteOf(seat)
	p, err := site.NewPlayer(seat)
	s.Must(err)
	return site, p
}

func listed(w *stage.Watcher) node.MatchStatus { return w.Spectator.Load().Status().Matches[0] }

func TestReissuedSeatGoesToASubstitute(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		first, second := s.Site("viewer").Watch(node.Pick{}), s.Site("viewer").Watch(node.Pick{Round: 2})
		game := s.Record(site, p, s.Noise(2*time.Minute))
		s.At(30 * time.Second)
		_, err := s.Match.ReissueSeat("ALICE")
		s.Must(err)
		// The player who was replaced goes on recording, and watches on the same machine.
		watching := site.Watch(node.Pick{Round: 2})
		newSite, substitute := s.substitute("alice")
		next := s.Record(newSite, substitute, s.Noise(30*time.Second))
		<-game.Done
		if err := s.Within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), "replaced") {
			t.Errorf("the old ticket's play ends with %v", err)
		}
		s.Short(game, first)
		if got := len(first.Bytes()); got < 28_000 || got > 34_000 {
			t.Errorf("%d bytes were shown of a play whose ticket was withdrawn at 30,000", got)
		}
		s.OnTime(next, harness.Slack, second, watching)

		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		<-s.Record(site, p, s.Noise(time.Second)).Done
		if err := s.Within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) || len(s.Match.Status().Rounds) != 2 {
			t.Errorf("after a restart the old ticket gives %v", err)
		}
	})
}

func TestSeatsComeAndGoWithoutSpoilers(t *testing.T) {
	harness.Run(t, node.Settings{Players: []string{"alice"}}, harness.Lossy, func(s scene) {
		first := s.Settings
		site, p := s.Player("alice")
		viewer := s.Site("viewer").Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(20*time.Second))
		s.At(10 * time.Second)
		ticket, err := s.Match.AddSeat("bob")
		s.Must(err)
		if again, err := s.Match.AddSeat("bob"); err != nil || again.String() != ticket.String() {
			t.Errorf("adding the seat again gave another ticket, or %v", err)
		}
		bobs, bob := s.substitute("bob")
		other := s.Record(bobs, bob, s.Noise(20*time.Second))
		s.At(25 * time.Second)
		file := s.Match.TicketFile(*s.SiteOf("alice").Ticket)
		s.Must(s.Match.RemoveSeat("alice"))
		if _, err := os.Stat(file); err == nil || !errors.Is(s.Match.RemoveSeat("bob"), node.ErrInvalid) {
			t.Error("the removed seat's ticket is still there, or the last seat was removed")
		}
		gone := func(m node.MatchStatus) bool {
			return slices.ContainsFunc(m.Roster, func(m node.Member) bool { return m.Name == "alice" && m.Left })
		}
		s.At(harness.Delay + 8*time.Second)
		if m := listed(viewer); len(m.Seats)+len(m.Roster)+len(m.Rounds) != 3 || len(s.Match.Status().Seats) != 2 {
			t.Errorf("before its first key, spectators know of %+v, and the host of %v", m, s.Match.Status().Seats)
		}
		for !slices.Contains(listed(viewer).Seats, "bob") {
			time.Sleep(100 * time.Millisecond)
		}
		late := s.Site("late").Watch(node.Pick{Seat: "bob"})
		s.At(harness.Delay + 15*time.Second)
		if m := listed(viewer); gone(m) || gone(s.Match.PublicStatus()) || !gone(s.Match.Status()) || len(m.Roster) != 2 {
			t.Errorf("while the seat's round is on the air, the roster is %+v", m.Roster)
		}
		s.OnTime(game, harness.Slack, viewer)
		s.Whole(other, late)
		if m := listed(viewer); !gone(m) {
			t.Errorf("after the seat's round, the roster is %+v", m.Roster)
		}

		s.Must(s.Server.Kill())
		s.Settings = first // the command that created the match still resumes it
		s.Must(s.StartHost())
		s.Whole(game, s.Site("latecomer").Watch(node.Pick{Seat: "alice", Round: 1}))
	})
}

func TestSubstituteTakesASeatInTheSameGame(t *testing.T) {
	harness.Run(t, harness.SameGame(1), harness.Lossy, func(s scene) {
		viewer, game := s.Site("viewer").Watch(node.Pick{}), s.Noise(time.Minute)
		site, p := s.Player("seat0")
		s.Record(site, p, game)
		s.At(20 * time.Second)
		s.Must(site.Kill())
		_, err := s.Match.ReissueSeat("seat0")
		s.Must(err)
		// Its game replays what it missed, and then keeps up.
		rejoined := slices.Clone(game)
		for i := range rejoined {
			rejoined[i].At = max(rejoined[i].At-20*time.Second, 0)
		}
		site, p = s.substitute("seat0")
		whole := s.Record(site, p, rejoined)
		if <-whole.Done; !viewer.Wait(2*harness.Delay) || viewer.Err != nil || !bytes.Equal(viewer.Bytes(), whole.Bytes()) {
			t.Errorf("the viewer got %d bytes and %v", len(viewer.Bytes()), viewer.Err)
		}
	})
}

func TestClosedMatchDrainsAndDeletedOneIsGone(t *testing.T) {
	harness.Run(t, node.Settings{Players: []string{"alice", "bob"}}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewer, next := s.Site("viewer").Watch(node.Pick{Seat: "alice"}), s.Site("next").Watch(node.Pick{Seat: "alice", Round: 2})
		bobs, bob := s.Player("bob")
		mend := bobs.Cut()
		bobs.Step(90 * time.Second)
		game, unheard := s.Record(site, p, s.Noise(time.Minute)), s.Record(bobs, bob, s.Noise(40*time.Second))
		s.At(20 * time.Second)
		s.Must(s.Host.CloseMatch(stage.MatchName))
		s.At(30 * time.Second)
		mend() // what began before the match was closed is not lost
		<-game.Done
		<-s.Record(site, p, s.Noise(5*time.Second)).Done
		if err := s.Within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), "closed") {
			t.Errorf("a play in a closed match ends with %v", err)
		}
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		s.At(harness.Delay + 55*time.Second)
		if listed(viewer).Closed || s.Match.PublicStatus().Closed || !s.Match.Status().Closed || slices.Contains(s.Events(true), "closed") {
			t.Error("spectators know that the match is closed while its last round is on the air")
		}
		s.Whole(game, viewer)
		if time.Sleep(10 * time.Second); !next.Wait(0) || !errors.Is(next.Err, node.ErrInvalid) || !listed(viewer).Closed {
			t.Errorf("waiting for a round of a closed match gives %v", next.Err)
		}
		s.Whole(unheard, s.Site("latecomer").Watch(node.Pick{Seat: "bob"}))

		s.Must(s.Host.DeleteMatch(stage.MatchName))
		w := s.Site("too late").Watch(node.Pick{Seat: "bob"})
		if _, err := os.Stat(s.Match.Dir()); err == nil || !w.Wait(time.Minute) || !errors.Is(w.Err, node.ErrInvalid) {
			t.Errorf("a deleted match gives %v, and its folder %v", w.Err, err)
		}
		again, err := s.Host.OpenMatch(stage.MatchName, s.Settings)
		if s.Must(err); again.WatchTicket().String() == s.Ticket.String() || len(again.Status().Rounds) > 0 {
			t.Error("a new match of the same name is the old one")
		}
	})
}

func TestReissueStopsAPlayerThatOnlySpectatorsCanHear(t *testing.T) {
	harness.Run(t, harness.Direct(node.Settings{Delay: 20 * time.Second, Grace: 10 * time.Second}), world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		viewers, game := s.Audience(2, node.Pick{}), s.Record(site, p, s.Noise(2*time.Minute))
		s.At(20 * time.Second)
		s.Part(site.Machine, s.Server.Machine)
		s.At(70 * time.Second)
		_, err := s.Match.ReissueSeat("alice")
		s.Must(err)
		if s.Short(game, viewers[0]); len(viewers[0].Bytes()) < 45_000 || len(viewers[0].Bytes()) > 52_000 {
			t.Errorf("%d bytes were shown, and the ticket was withdrawn at 50,000", len(viewers[0].Bytes()))
		}
	})
}

func TestClosedMatchLetsASeatRejoinItsGame(t *testing.T) {
	for _, id := range []string{"", "game"} {
		t.Run("id="+id, func(t *testing.T) {
			harness.Run(t, harness.SameGame(1), harness.Lossy, func(s scene) {
				viewer, game := s.Site("viewer").Watch(node.Pick{}), s.Noise(40*time.Second)
				join := func() (*stage.Site, *stage.Game) {
					site, p := s.Player("seat0")
					r, err := p.Record(node.PlayConfig{GameID: []byte(id)})
					s.Must(err)
					return site, site.Play(r, game)
				}
				site, _ := join()
				s.At(10 * time.Second)
				s.Must(s.Host.CloseMatch(stage.MatchName))
				s.At(20 * time.Second)
				s.Must(site.Kill())
				_, whole := join()
				if <-whole.Done; !viewer.Wait(2*harness.Delay) || viewer.Err != nil || !bytes.Equal(viewer.Bytes(), whole.Bytes()) {
					t.Errorf("the viewer got %d bytes and %v", len(viewer.Bytes()), viewer.Err)
				}
			})
		})
	}
}
