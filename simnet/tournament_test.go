package simnet

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func (s *scene) substitute(seat string) (*stage.Site, *node.Player) {
	s.t.Helper()
	site := s.siteOf(seat)
	p, err := site.NewPlayer(seat)
	s.must(err)
	return site, p
}

func listed(w *stage.Watcher) node.MatchStatus { return w.Spectator.Load().Status().Matches[0] }

func TestReissuedSeatGoesToASubstitute(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		first, second := s.site("viewer").Watch(node.Pick{}), s.site("viewer").Watch(node.Pick{Round: 2})
		game := s.record(site, p, s.noise(2*time.Minute))
		s.at(30 * time.Second)
		_, err := s.Match.ReissueSeat("ALICE")
		s.must(err)
		// The player who was replaced goes on recording, and watches on the same machine.
		watching := site.Watch(node.Pick{Round: 2})
		newSite, substitute := s.substitute("alice")
		next := s.record(newSite, substitute, s.noise(30*time.Second))
		<-game.Done
		if err := s.within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), "replaced") {
			t.Errorf("the old ticket's play ends with %v", err)
		}
		s.short(game, first)
		if got := len(first.Bytes()); got < 28_000 || got > 34_000 {
			t.Errorf("%d bytes were shown of a play whose ticket was withdrawn at 30,000", got)
		}
		s.onTime(next, slack, second, watching)

		s.must(s.Server.Kill())
		s.must(s.StartHost())
		<-s.record(site, p, s.noise(time.Second)).Done
		if err := s.within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) || len(s.Match.Status().Rounds) != 2 {
			t.Errorf("after a restart the old ticket gives %v", err)
		}
	})
}

func TestSeatsComeAndGoWithoutSpoilers(t *testing.T) {
	act(t, node.Settings{Players: []string{"alice"}}, lossy, func(s *scene) {
		first := s.Settings
		site, p := s.player("alice")
		viewer := s.site("viewer").Watch(node.Pick{})
		game := s.record(site, p, s.noise(20*time.Second))
		s.at(10 * time.Second)
		ticket, err := s.Match.AddSeat("bob")
		s.must(err)
		if again, err := s.Match.AddSeat("bob"); err != nil || again.String() != ticket.String() {
			t.Errorf("adding the seat again gave another ticket, or %v", err)
		}
		bobs, bob := s.substitute("bob")
		other := s.record(bobs, bob, s.noise(20*time.Second))
		s.at(25 * time.Second)
		file := s.Match.TicketFile(*s.siteOf("alice").Ticket)
		s.must(s.Match.RemoveSeat("alice"))
		if _, err := os.Stat(file); err == nil || !errors.Is(s.Match.RemoveSeat("bob"), node.ErrInvalid) {
			t.Error("the removed seat's ticket is still there, or the last seat was removed")
		}
		gone := func(m node.MatchStatus) bool {
			return slices.ContainsFunc(m.Roster, func(m node.Member) bool { return m.Name == "alice" && m.Left })
		}
		s.at(delay - lead + 9*time.Second)
		if m := listed(viewer); len(m.Seats)+len(m.Roster)+len(m.Rounds) != 3 || len(s.Match.Status().Seats) != 2 {
			t.Errorf("before the gate, spectators know of %+v, and the host of %v", m, s.Match.Status().Seats)
		}
		s.at(delay - lead + 15*time.Second)
		late := s.site("late").Watch(node.Pick{Seat: "bob"})
		s.at(delay + 15*time.Second)
		if m := listed(viewer); gone(m) || gone(s.Match.PublicStatus()) || !gone(s.Match.Status()) || len(m.Roster) != 2 {
			t.Errorf("while the seat's round is on the air, the roster is %+v", m.Roster)
		}
		s.onTime(game, slack, viewer)
		s.onTime(other, slack, late)
		if m := listed(viewer); !gone(m) {
			t.Errorf("after the seat's round, the roster is %+v", m.Roster)
		}

		s.must(s.Server.Kill())
		s.Settings = first // the command that created the match still resumes it
		s.must(s.StartHost())
		s.whole(game, s.site("latecomer").Watch(node.Pick{Seat: "alice", Round: 1}))
	})
}

func TestSubstituteTakesASeatInTheSameGame(t *testing.T) {
	act(t, sameGame(1), lossy, func(s *scene) {
		viewer, game := s.site("viewer").Watch(node.Pick{}), s.noise(time.Minute)
		site, p := s.player("seat0")
		s.record(site, p, game)
		s.at(20 * time.Second)
		s.must(site.Kill())
		_, err := s.Match.ReissueSeat("seat0")
		s.must(err)
		// Its game replays what it missed, and then keeps up.
		rejoined := slices.Clone(game)
		for i := range rejoined {
			rejoined[i].At = max(rejoined[i].At-20*time.Second, 0)
		}
		site, p = s.substitute("seat0")
		whole := s.record(site, p, rejoined)
		if <-whole.Done; !viewer.Wait(2*delay) || viewer.Err != nil || !bytes.Equal(viewer.Bytes(), whole.Bytes()) {
			t.Errorf("the viewer got %d bytes and %v", len(viewer.Bytes()), viewer.Err)
		}
	})
}

func TestClosedMatchDrainsAndDeletedOneIsGone(t *testing.T) {
	act(t, node.Settings{Players: []string{"alice", "bob"}}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewer, next := s.site("viewer").Watch(node.Pick{Seat: "alice"}), s.site("next").Watch(node.Pick{Seat: "alice", Round: 2})
		bobs, bob := s.player("bob")
		mend := bobs.Cut()
		bobs.Step(90 * time.Second)
		game, unheard := s.record(site, p, s.noise(time.Minute)), s.record(bobs, bob, s.noise(40*time.Second))
		s.at(20 * time.Second)
		s.must(s.Host.CloseMatch(stage.MatchName))
		s.at(30 * time.Second)
		mend() // what began before the match was closed is not lost
		<-game.Done
		<-s.record(site, p, s.noise(5*time.Second)).Done
		if err := s.within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), "closed") {
			t.Errorf("a play in a closed match ends with %v", err)
		}
		s.must(s.Server.Kill())
		s.must(s.StartHost())
		s.at(delay + 55*time.Second)
		if listed(viewer).Closed || s.Match.PublicStatus().Closed || !s.Match.Status().Closed || slices.Contains(s.events(true), "closed") {
			t.Error("spectators know that the match is closed while its last round is on the air")
		}
		s.whole(game, viewer)
		if time.Sleep(10 * time.Second); !next.Wait(0) || !errors.Is(next.Err, node.ErrInvalid) || !listed(viewer).Closed {
			t.Errorf("waiting for a round of a closed match gives %v", next.Err)
		}
		s.whole(unheard, s.site("latecomer").Watch(node.Pick{Seat: "bob"}))

		s.must(s.Host.DeleteMatch(stage.MatchName))
		w := s.site("too late").Watch(node.Pick{Seat: "bob"})
		if _, err := os.Stat(s.Match.Dir()); err == nil || !w.Wait(time.Minute) || !errors.Is(w.Err, node.ErrInvalid) {
			t.Errorf("a deleted match gives %v, and its folder %v", w.Err, err)
		}
		again, err := s.Host.OpenMatch(stage.MatchName, s.Settings)
		if s.must(err); again.WatchTicket().String() == s.Ticket.String() || len(again.Status().Rounds) > 0 {
			t.Error("a new match of the same name is the old one")
		}
	})
}

func TestReissueStopsAPlayerThatOnlySpectatorsCanHear(t *testing.T) {
	act(t, direct(node.Settings{Delay: 20 * time.Second, Grace: 10 * time.Second}), world.Weather{}, func(s *scene) {
		site, p := s.player("alice")
		viewers, game := s.audience(2, node.Pick{}), s.record(site, p, s.noise(2*time.Minute))
		s.at(20 * time.Second)
		s.Part(site.Machine, s.Server.Machine)
		s.at(70 * time.Second)
		_, err := s.Match.ReissueSeat("alice")
		s.must(err)
		if s.short(game, viewers[0]); len(viewers[0].Bytes()) < 45_000 || len(viewers[0].Bytes()) > 52_000 {
			t.Errorf("%d bytes were shown, and the ticket was withdrawn at 50,000", len(viewers[0].Bytes()))
		}
	})
}

func TestClosedMatchLetsASeatRejoinItsGame(t *testing.T) {
	for _, id := range []string{"", "game"} {
		t.Run("id="+id, func(t *testing.T) {
			act(t, sameGame(1), lossy, func(s *scene) {
				viewer, game := s.site("viewer").Watch(node.Pick{}), s.noise(40*time.Second)
				join := func() (*stage.Site, *stage.Game) {
					site, p := s.player("seat0")
					r, err := p.Record(node.PlayConfig{GameID: []byte(id)})
					s.must(err)
					return site, site.Play(r, game)
				}
				site, _ := join()
				s.at(10 * time.Second)
				s.must(s.Host.CloseMatch(stage.MatchName))
				s.at(20 * time.Second)
				s.must(site.Kill())
				_, whole := join()
				if <-whole.Done; !viewer.Wait(2*delay) || viewer.Err != nil || !bytes.Equal(viewer.Bytes(), whole.Bytes()) {
					t.Errorf("the viewer got %d bytes and %v", len(viewer.Bytes()), viewer.Err)
				}
			})
		})
	}
}
