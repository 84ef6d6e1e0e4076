package audience

import (
	"net"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// afresh checks that a fan has all of the host's roster, as a newcomer gets it, and that
// nobody is typing on it.
func (s scene) afresh(f *fan, want ...string) {
	s.T.Helper()
	newcomer := s.fanAt(s.Site("newcomer"), "")
	s.listed([]*fan{f, newcomer}, want...)
	if got, want := f.Status().Matches[0].Roster, s.Match.PublicStatus().Roster; !reflect.DeepEqual(got, want) {
		s.T.Errorf("%s has the roster %+v, and the host %+v", f.site.Name, got, want)
	}
	if typing := slices.Concat(f.chat().Typing, newcomer.chat().Typing); len(typing) > 0 {
		s.T.Errorf("%q are still typing", typing)
	}
}

// typeFor has a member start to type, and checks that a fan sees that.
func (s scene) typeFor(member, f *fan) {
	s.T.Helper()
	time.Sleep(settled)
	s.Must(member.Say(node.Message{Typing: true}))
	if time.Sleep(time.Second); !slices.Equal(f.chat().Typing, []string{member.chat().Name}) {
		s.T.Fatalf("%s sees %q typing", f.site.Name, f.chat().Typing)
	}
}

func TestRosterWithTheLinkCutDuringAMute(t *testing.T) {
	harness.Run(t, harness.WithCaster(node.Settings{}), world.Weather{}, func(s scene) {
		troll, fans := s.member("troll"), s.fans(3)
		s.typeFor(troll, fans[0])
		s.Must(s.Match.Mute("troll", true))
		// The entry is on its way.
		mendFan, mendTroll := fans[0].site.Cut(), troll.site.Cut()
		if time.Sleep(time.Second); len(fans[1].chat().Typing) > 0 {
			t.Error("a muted member is typing")
		}
		s.Must(s.Match.Mute("carol", true))
		s.Must(troll.say("it has not heard of the mute"))
		time.Sleep(time.Minute)
		if got := chatters(fans[0].Status().Matches[0]); !slices.Equal(got, []string{"troll"}) {
			t.Fatalf("the cut let %q through", got)
		}
		mendFan()
		mendTroll()
		time.Sleep(time.Minute)
		s.afresh(fans[0], "troll muted")
		s.refused(troll.say("now it has"), node.ErrInvalid, "muted")
		s.heard(fans)
	})
}

func TestRosterWithTwoEntriesReordered(t *testing.T) {
	harness.Run(t, harness.WithCaster(node.Settings{}), world.Weather{}, func(s scene) {
		ann, victim := s.member("ann"), s.fans(1)[0]
		h := s.heckler()
		if s.typeFor(ann, victim); len(h.Heard("log")) > 0 {
			t.Error("typing is in the log")
		}
		// Now the victim hears the heckler alone.
		mends := []func(){s.Part(victim.site.Machine, s.Server.Machine), s.Part(victim.site.Machine, ann.site.Machine)}
		for _, muted := range []bool{true, false} {
			s.Must(s.Match.Mute("ann", muted))
			time.Sleep(10 * time.Second)
		}
		entries := h.Heard("log")
		if len(entries) != 2 {
			t.Fatalf("the heckler captured %d entries", len(entries))
		}
		after := func(entry int, want string) {
			t.Helper()
			h.Publish("log", entries[entry])
			if time.Sleep(time.Second); !slices.Equal(chatters(victim.Status().Matches[0]), []string{want}) {
				t.Fatalf("after entry %d the victim lists %q, want %q", entry, chatters(victim.Status().Matches[0]), want)
			}
		}
		after(1, "ann")
		after(0, "ann muted") // which was true once
		for _, mend := range mends {
			mend()
		}
		time.Sleep(time.Minute)
		after(0, "ann")
		s.afresh(victim, "ann")
	})
}

// A roamingSocket moves to another machine's address without its user knowing, as a
// laptop's does when it changes networks.
type roamingSocket struct {
	net.PacketConn // the first
	second         net.PacketConn
	moved          atomic.Bool
}

func (r *roamingSocket) now() net.PacketConn {
	if r.moved.Load() {
		return r.second
	}
	return r.PacketConn
}

func (r *roamingSocket) ReadFrom(p []byte) (int, net.Addr, error) {
	n, from, err := r.now().ReadFrom(p)
	if err != nil && r.moved.Load() {
		return r.second.ReadFrom(p)
	}
	return n, from, err
}

func (r *roamingSocket) WriteTo(p []byte, to net.Addr) (int, error) { return r.now().WriteTo(p, to) }
func (r *roamingSocket) SetReadDeadline(t time.Time) error          { return r.now().SetReadDeadline(t) }
func (r *roamingSocket) Close() error                               { return r.now().Close() }

func TestRosterOverAChangedPath(t *testing.T) {
	harness.Run(t, harness.WithCaster(node.Settings{}), world.Weather{}, func(s scene) {
		site, elsewhere, socket := s.Site("rover"), s.NewMachine(world.Link{Firewalled: true, Latency: 90 * time.Millisecond}), &roamingSocket{}
		site.Config.Machine.ListenUDP = func(addr *net.UDPAddr) (_ net.PacketConn, err error) {
			if socket.PacketConn, err = site.ListenUDP(addr); err == nil {
				socket.second, err = elsewhere.ListenUDP(addr)
			}
			return socket, err
		}
		rover, ann, ben := s.fanAt(site, ""), s.member("ann"), s.member("ben")
		s.Must(rover.join("rover"))
		s.typeFor(ann, rover)
		s.Must(s.Match.Mute("ann", true))
		socket.moved.Store(true)
		s.Must(socket.PacketConn.Close())
		s.Must(ben.site.Stop())
		time.Sleep(12 * time.Minute) // it renews its membership from the new address
		s.afresh(rover, "ann muted", "ben left", "rover")
		s.Must(rover.say("moved"))
		s.heard([]*fan{ann}, "rover: moved")
		if down, _ := elsewhere.Traffic(); down == 0 {
			t.Error("the path did not change")
		}
	})
}

func TestRosterAfterTheLogsHorizon(t *testing.T) {
	harness.Run(t, harness.WithCaster(node.Settings{}), harness.Lossy, func(s scene) {
		ann, ben, away := s.member("ann"), s.member("ben"), s.fans(1)[0]
		s.typeFor(ann, away)
		mend := away.site.Cut()
		s.Must(ben.site.Stop())
		s.member("cat")
		_, err := s.Match.AddSeat("sub")
		s.Must(err)
		s.Must(s.Match.RemoveSeat("carol"))
		// These push the entries above out of the log, so only a snapshot has their facts.
		for i := range 301 {
			s.Must(s.Match.Mute("cat", i%2 == 0))
			s.Must(ann.Say(node.Message{Typing: true}))
			time.Sleep(200 * time.Millisecond)
		}
		s.Must(ann.say("you missed this"))
		time.Sleep(2 * settled)
		fetches := away.Status().Traffic.LogFetches
		mend()
		time.Sleep(time.Minute)
		s.afresh(away, "ann", "ben left", "cat muted")
		if got := away.messages(); len(got) != 1 || away.Status().Traffic.LogFetches == fetches {
			t.Errorf("it heard %+v, and fetched the log %d times", got, away.Status().Traffic.LogFetches-fetches)
		}
	})
}
