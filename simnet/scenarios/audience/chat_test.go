package audience

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func (s scene) refused(err error, kind error, words string) {
	s.T.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		s.T.Errorf("got %v, want %q with the words %q", err, kind, words)
	}
}

func TestChatReachesEverySeatsAudienceOnceAndNoNewcomer(t *testing.T) {
	harness.Run(t, node.Settings{Players: []string{"alice", "bob"}}, harness.Lossy, func(s scene) {
		moderator := &fan{ear: listenTo(s.Match.Listen(context.Background())), site: s.Server}
		fans := append(s.fans(12), s.fanAt(s.Site("of bob"), "bob"), s.member("ann"), s.member("ben"))
		ann, ben := fans[13], fans[14]
		time.Sleep(2 * settled)
		s.Must(ann.say("good luck\x1b[2J\nall"))
		s.Must(ben.Say(node.Message{From: "ann", Channel: "casters", Text: "here", Marker: &node.Marker{X: 300, Y: 4.5}}))
		time.Sleep(300 * time.Millisecond)
		// GossipSub still holds both, and offers them to a new neighbour.
		late := s.fanAt(s.Site("late"), "")
		s.heard(append(fans, moderator), "ann: good luck [2J all", "ben@300,4.5: here")
		s.heard([]*fan{late})
		for _, m := range fans[0].messages() {
			if m.Channel != "spectators" || time.Since(m.Time) > 3*settled {
				t.Errorf("got %+v", m)
			}
		}
		s.Must(ann.say("welcome"))
		s.heard([]*fan{late}, "ann: welcome")
		s.listed(append(fans, late), "ann", "ben")
		if ann.chat().Name != "ann" || late.chat().Name != "" {
			t.Errorf("they chat as %+v and %+v", ann.chat(), late.chat())
		}
	})
}

func TestChatRefusesInWords(t *testing.T) {
	harness.Run(t, node.Settings{Casters: []string{"carol"}}, world.Weather{}, func(s scene) {
		ann, other := s.member("ann"), s.fans(1)[0]
		s.refused(other.say("hi"), node.ErrInvalid, "join it first")
		for name, words := range map[string]string{
			"ANN": `has the name "ann"`, "аlice": `taken for "alice"`, "[Car0l]": `taken for "carol"`, "H\u200bost": `taken for "host"`,
			"": "is empty", "a\nb": "control character", "x> gg <y": "holds <", "...": "no letter", strings.Repeat("x", 33): "at most 32",
		} {
			s.refused(other.join(name), node.ErrInvalid, words)
		}
		s.Must(ann.join("ann"))
		s.refused(ann.join("anna"), node.ErrInvalid, `chats as "ann"`)
		s.refused(s.Match.Mute("alice", true), node.ErrInvalid, "no caster or chat member")

		time.Sleep(settled)
		longest := strings.Repeat("😀", 500)
		s.refused(ann.say(longest+"!"), node.ErrInvalid, "at most 500")
		s.refused(ann.say(" \n"), node.ErrInvalid, "nothing to say")
		s.refused(ann.Say(node.Message{Marker: &node.Marker{X: math.NaN()}}), node.ErrInvalid, "on no map")
		s.Must(ann.say(longest))
		time.Sleep(999 * time.Millisecond)
		s.refused(ann.say("again"), node.ErrInvalid, "one line a second")
		time.Sleep(time.Millisecond)
		s.Must(ann.say("again"))
		s.heard([]*fan{ann, other}, "ann: "+longest, "ann: again")
	})
}

func TestChatsFirstLineIsNotLostToTheRosterBeingLate(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		// Over slow links the news of a join comes late, and is overtaken.
		var fans []*fan
		for i := range 8 {
			fans = append(fans, s.fanAt(s.NewSite(fmt.Sprint("fan", i), world.Link{Latency: time.Duration(1+i*i) * 2 * time.Millisecond}), ""))
		}
		time.Sleep(2 * settled)
		var want []string
		for i, f := range fans {
			name := fmt.Sprint("m", i)
			s.Must(f.join(name))
			s.Must(f.say("first"))
			want = append(want, name+": first")
		}
		s.heard(fans, want...)
	})
}

func TestChatMuteAndNameSurviveRestarts(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		fans, troll := s.fans(3), s.member("troll")
		time.Sleep(settled)
		s.Must(s.Match.Mute("Troll", true))
		s.Must(s.Match.Mute("troll", true))
		time.Sleep(settled)
		s.refused(troll.say("boo"), node.ErrInvalid, "has muted troll")
		events := s.Match.Events(0)
		if events = slices.DeleteFunc(events, func(e node.MatchEvent) bool { return e.Kind != "muted" }); len(events) != 1 || events[0].Public || events[0].Name != "troll" {
			t.Errorf("got the events %+v", events)
		}

		s.Must(troll.site.Stop())
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		time.Sleep(4 * settled)
		s.listed(fans, "troll left muted")
		s.refused(fans[0].join("troll"), node.ErrInvalid, "somebody has the name")
		troll, alias := s.fanAt(troll.site, ""), s.fanAt(troll.site, "")
		s.Must(troll.join("troll"))
		s.Must(alias.join("angel"))
		s.refused(alias.say("boo"), node.ErrInvalid, "has muted angel")
		if !troll.chat().Muted {
			t.Error("the restart lifted the mute")
		}

		s.Must(s.Match.Mute("troll", false))
		time.Sleep(settled)
		s.Must(troll.say("sorry"))
		s.heard(fans, "troll: sorry")
		s.listed(fans, "angel", "troll")
	})
}

func TestChatGoesOnWithoutTheHost(t *testing.T) {
	harness.Run(t, node.Settings{Players: []string{"alice", "bob"}}, world.Weather{}, func(s scene) {
		_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
		s.Must(err)
		time.Sleep(settled)
		s.Ticket = s.Match.WatchTicket()
		// Only the relay will join the two seats' audiences.
		ann, fans := s.member("ann"), append(s.fans(3), s.fanAt(s.Site("of bob"), "bob"))
		time.Sleep(settled)
		s.Must(s.Server.Kill())
		time.Sleep(12 * time.Minute) // past the lease
		s.Must(ann.say("still here"))
		s.heard(fans, "ann: still here")
		s.refused(fans[0].join("ben"), node.ErrUnreachable, "try again later")

		s.Must(ann.site.Kill())
		ann = s.fanAt(ann.site, "")
		s.Must(ann.join("ann"))
		time.Sleep(3 * settled)
		s.Must(ann.say("back"))
		s.heard(fans, "ann: still here", "ann: back")
	})
}

func TestChatMembersLeaveLapseAndReturn(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		stays, leaves, dies, dozes := s.member("stays"), s.member("leaves"), s.member("dies"), s.member("dozes")
		s.Must(leaves.site.Stop())
		s.Must(dies.site.Kill())
		mend := dozes.site.Cut()
		time.Sleep(9 * time.Minute)
		s.listed([]*fan{stays}, "dies", "dozes", "leaves left", "stays")
		time.Sleep(2 * time.Minute)
		s.listed([]*fan{stays}, "dies left", "dozes left", "leaves left", "stays")
		mend()
		time.Sleep(time.Minute)
		s.listed([]*fan{stays, dozes}, "dies left", "dozes", "leaves left", "stays")
		s.Must(dozes.say("awake"))
		s.heard([]*fan{stays}, "dozes: awake")
	})
}

func TestChatTypingExpires(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		ann, other := s.member("ann"), s.fans(1)[0]
		time.Sleep(settled)
		typing := func(after time.Duration, want ...string) {
			t.Helper()
			if time.Sleep(after); !slices.Equal(other.chat().Typing, want) || len(ann.chat().Typing) > 0 {
				t.Errorf("typing: %q and on its own node %q, want %q", other.chat().Typing, ann.chat().Typing, want)
			}
		}
		for range 20 {
			s.Must(ann.Say(node.Message{Typing: true}))
			time.Sleep(50 * time.Millisecond)
		}
		typing(3*time.Second, "ann")
		typing(2 * time.Second)
		if got := other.messages(); len(got) != 1 || !got[0].Typing {
			t.Errorf("twenty keys brought %+v", got)
		}
		s.Must(ann.Say(node.Message{Typing: true}))
		typing(500*time.Millisecond, "ann")
		s.Must(ann.say("done"))
		typing(500 * time.Millisecond)
	})
}

func TestChatSlowListenerDelaysNobody(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		ann, other := s.member("ann"), s.fans(1)[0]
		ctx, cancel := context.WithCancel(context.Background())
		slow := other.Listen(ctx)
		time.Sleep(settled)
		for i := range 260 {
			s.Must(ann.say(fmt.Sprint(i)))
			time.Sleep(time.Second)
		}
		cancel()
		kept := 0
		for range slow {
			kept++
		}
		if status := other.chat(); len(other.lines()) != 260 || kept != 256 || status.Missed != 4 || status.Heard != 260 {
			t.Errorf("one listener got %d and the other %d: %+v", len(other.lines()), kept, status)
		}
		s.Must(other.site.Stop())
		if _, open := <-other.Listen(context.Background()); open {
			t.Error("a closed spectator still tells its listeners")
		}
	})
}

func TestChatMendsAfterAClockIsSet(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		ann, ben := s.member("ann"), s.member("ben")
		time.Sleep(settled)
		ben.site.Step(-time.Hour)
		s.Must(ann.say("lost"))
		time.Sleep(2 * settled)
		s.Must(ann.say("one"))
		s.Must(ben.say("two"))
		s.heard([]*fan{ben}, "ann: one", "ben: two")
		s.heard([]*fan{ann}, "ann: lost", "ann: one", "ben: two")
	})
}

func TestASeatsNamesakeStaysInTheChatAndTellsNothingEarly(t *testing.T) {
	harness.Run(t, node.Settings{Delay: time.Minute}, world.Weather{}, func(s scene) {
		ann, other := s.member("ann"), s.fans(1)[0]
		site, p := s.Player("alice")
		s.Record(site, p, s.Noise(3*time.Minute))
		time.Sleep(settled)
		for _, name := range []string{"Ann", "dave"} {
			_, err := s.Match.AddSeat(name)
			s.Must(err)
		}
		time.Sleep(20 * time.Second)
		s.Must(other.join("dave"))
		s.Must(ann.say("unaired"))
		s.heard([]*fan{ann, other}, "ann: unaired")

		time.Sleep(2 * time.Minute)
		s.Must(ann.say("aired"))
		s.heard([]*fan{ann, other}, "ann: unaired", "ann: spectator: aired")
		s.refused(s.fans(1)[0].join("Dave"), node.ErrInvalid, `taken for "dave"`)
		history := s.Match.ChatHistory(0)
		if len(history) != 2 || len(s.Match.ChatHistory(history[0].Number)) != 1 {
			t.Fatalf("the host has kept %+v", history)
		}
		s.Must(s.Match.Mute(history[1].From, true))
		time.Sleep(settled)
		s.refused(ann.say("muted"), node.ErrInvalid, "has muted")
	})
}
