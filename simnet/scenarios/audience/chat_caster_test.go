package audience

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

var twoCasters = node.Settings{Casters: []string{"carol", "dave"}}

func (s scene) caster(name string) *fan {
	s.T.Helper()
	f := s.fanAt(s.SiteOf(name), "")
	s.Must(f.join("whatever"))
	return f
}

func TestChatOfCastersIsTheirsAlone(t *testing.T) {
	harness.Run(t, twoCasters, harness.Lossy, func(s scene) {
		moderator := &fan{ear: listenTo(s.Match.Listen(context.Background())), site: s.Server}
		carol, dave, ann := s.caster("carol"), s.caster("dave"), s.member("ann")
		h := s.heckler()
		s.typeFor(carol, dave)
		s.Must(carol.Say(node.Message{Text: "alice wins", Marker: &node.Marker{X: 1, Y: 2}}))
		s.refused(carol.say("again"), node.ErrInvalid, "one line a second")
		s.Must(ann.say("who wins?"))
		s.heard([]*fan{carol, dave}, "carol@1,2: alice wins")
		s.heard([]*fan{ann}, "ann: who wins?")
		s.heard([]*fan{moderator}, "carol@1,2: alice wins", "ann: who wins?")
		for _, m := range slices.Concat(moderator.messages(), dave.messages()) {
			if (m.From == "carol") != (m.Channel == "casters") {
				t.Errorf("got %+v", m)
			}
		}
		if carol.chat().Name != "carol" || len(dave.chat().Typing) > 0 || ann.chat().Heard != 1 || len(h.Heard("chat")) != 1 {
			t.Errorf("carol has %+v, dave %+v and ann %+v, and the heckler heard %q", carol.chat(), dave.chat(), ann.chat(), h.Heard("chat"))
		}
		if !h.Ask(h.Host.ID, "talk/1", rogue.Message{}.Bytes(1, []byte("carol")), settled).Refusal {
			t.Error("the host took a spectator for a caster")
		}
	})
}

func TestChatOfCastersFollowsMutesOutagesAndTickets(t *testing.T) {
	harness.Run(t, twoCasters, world.Weather{}, func(s scene) {
		carol, dave := s.caster("carol"), s.caster("dave")
		s.Must(s.Match.Mute("carol", true))
		s.Must(carol.say("the mute has not reached her"))
		s.heard([]*fan{carol, dave})
		s.refused(carol.say("now it has"), node.ErrInvalid, "has muted carol")

		s.Must(s.Server.Kill())
		time.Sleep(2 * settled)
		s.refused(dave.say("anybody?"), node.ErrUnreachable, "goes through the host")
		s.Must(s.StartHost())
		time.Sleep(3 * settled)
		s.refused(carol.say("still"), node.ErrInvalid, "has muted carol")
		s.Must(s.Match.Mute("carol", false))
		time.Sleep(settled)
		s.Must(carol.say("back"))
		s.heard([]*fan{carol, dave}, "carol: back")

		_, err := s.Match.ReissueSeat("dave")
		s.Must(err)
		s.Must(carol.say("dave is out"))
		s.Must(dave.say("am I?"))
		s.heard([]*fan{carol}, "carol: back", "carol: dave is out")
		s.heard([]*fan{dave}, "carol: back")
		s.refused(dave.say("oh"), node.ErrInvalid, "ask the organiser for a new one")
	})
}

func TestChatHoldsAHostileCasterToTheRules(t *testing.T) {
	harness.Run(t, twoCasters, world.Weather{}, func(s scene) {
		dave, site := s.caster("dave"), s.SiteOf("carol")
		spy, err := site.NewRogue(rogue.Config{})
		s.Must(err)
		proof, err := spy.CasterProof(site.Ticket.String())
		s.Must(err)
		asDave := rogue.Message{}.Bytes(1, rogue.Message{}.Bytes(1, []byte("dave")).Bytes(3, []byte("spam")))
		spy.Ask(spy.Host.ID, "talk/1", proof, settled, slices.Repeat([]rogue.Message{asDave}, 50)...)
		s.heard([]*fan{dave}, slices.Repeat([]string{"carol: spam"}, 4)...)
		if status := s.Match.Status().Chat; status.Refused != 46 {
			t.Errorf("the host has %+v", status)
		}
	})
}
