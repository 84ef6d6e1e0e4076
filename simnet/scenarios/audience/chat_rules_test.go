package audience

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestChatIsSlowedByEveryNode(t *testing.T) {
	harness.Run(t, node.Settings{Casters: []string{"cleo"}}, world.Weather{}, func(s scene) {
		ann, cleo := s.member("ann"), s.fanAt(s.SiteOf("cleo"), "")
		fans, h := append(s.fans(2), ann), s.heckler()
		s.enrol(h, "mal")
		s.Must(errors.Join(cleo.join(""), s.Match.SetChatRules(node.ChatRules{Slow: time.Minute})))
		time.Sleep(settled)
		s.Must(ann.say("first"))
		for i := range 10 {
			testkit.WantError(t, ann.say("again"), node.ErrInvalid, "slowed the chat to one line every 1m")
			s.Must(cleo.say("casters go on"))
			h.Publish("chat", h.line("mal", fmt.Sprint(i), 0))
			time.Sleep(2 * time.Second)
		}
		s.heard(fans, "ann: first", "mal: 0")
		if ann.chat().SlowSeconds != 60 || cleo.chat().SlowSeconds != 0 || len(cleo.lines()) != 10 {
			t.Errorf("ann has %+v, and cleo %+v", ann.chat(), cleo.chat())
		}

		// A restart and a new name gain nothing. The heckler may not have heard, so it is not banned.
		s.Must(ann.site.Stop())
		ann = s.fanAt(ann.site, "")
		s.Must(ann.join("anna"))
		time.Sleep(settled)
		testkit.WantError(t, ann.say("again"), node.ErrInvalid, "slowed")
		time.Sleep(time.Minute)
		s.Must(ann.say("second"))
		h.Publish("chat", h.line("mal", "patient", 0))
		s.Must(s.Match.SetChatRules(node.ChatRules{}))
		time.Sleep(settled)
		s.Must(ann.say("third"))
		s.heard(fans[:2], "ann: first", "mal: 0", "anna: second", "mal: patient", "anna: third")
	})
}

func TestClosedChatTakesBackEveryMember(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		ann, h := s.member("ann"), s.heckler()
		for i := range 70 { // more than an open chat remembers
			s.enrol(h, fmt.Sprint("fan", i))
			time.Sleep(time.Second)
		}
		s.Must(errors.Join(s.Match.SetChatRules(node.ChatRules{Closed: true}), ann.site.Stop()))
		time.Sleep(12 * time.Minute)
		s.Must(errors.Join(s.Server.Kill(), s.StartHost()))
		ann = s.fanAt(ann.site, "")
		testkit.WantError(t, s.fanAt(s.Site("new"), "").join("ben"), node.ErrInvalid, "closed it to newcomers")
		testkit.WantError(t, ann.join("anna"), node.ErrInvalid, `come back as "ann"`)
		s.Must(ann.join("ann"))
		s.Must(s.Match.SetChatRules(node.ChatRules{}))
		s.member("ben")
	})
}

func TestChatRulesOutliveARestore(t *testing.T) {
	for name, rules := range map[string][2]node.ChatRules{"set": {{}, {Slow: time.Minute, Closed: true}}, "lifted": {{Closed: true}, {}}} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
				ann, backup := s.member("ann"), filepath.Join(t.TempDir(), "backup")
				s.Must(errors.Join(s.Match.SetChatRules(rules[0]), s.Server.Snapshot(backup)))
				time.Sleep(settled)
				s.Must(s.Match.SetChatRules(rules[1]))
				time.Sleep(settled)
				s.Must(errors.Join(s.Server.Kill(), os.RemoveAll(s.Server.Config.Dir), os.CopyFS(s.Server.Config.Dir, os.DirFS(backup)), s.StartHost()))
				time.Sleep(2 * time.Minute)
				if got := s.Match.ChatRules(); got != rules[1] || ann.chat().Closed != rules[1].Closed {
					t.Errorf("the host has %+v, and ann %+v", got, ann.chat())
				}
			})
		})
	}
}
