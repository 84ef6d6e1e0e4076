package audience

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A heckler is a rogue that is a neighbour of everybody, and has a key for any name.
type heckler struct {
	*rogue.Rogue
	*rogue.Topics
}

func (s scene) heckler() heckler {
	s.T.Helper()
	r, err := s.Site("heckler").NewRogue(rogue.Config{Channel: s.Settings.Players[0], Forgetful: true})
	s.Must(err)
	h := heckler{r, r.Topics()}
	r.Roam(32)
	time.Sleep(2 * settled)
	return h
}

func keyOf(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(name))
	return ed25519.NewKeyFromSeed(seed[:])
}

// call asks the host to let a name join or, with leave 1, leave, and returns its refusal.
func (h heckler) call(name string, leave uint64) string {
	request := h.Sign("member", keyOf(name), rogue.Message{}.Bytes(1, []byte(name)).Int(2, leave))
	switch answer := h.Ask(h.Host.ID, "member/1", rogue.Message{}.Bytes(1, request), settled); {
	case answer.Refusal:
		return string(answer.Payload)
	case answer.Payload.Uint(1) == 0:
		return "no answer"
	}
	return ""
}

func (s scene) enrol(h heckler, names ...string) {
	s.T.Helper()
	for _, name := range names {
		if refusal := h.call(name, 0); refusal != "" {
			s.T.Fatalf("%s: %q", name, refusal)
		}
	}
}

// line is signed as from name, and stamped ahead of the present.
func (h heckler) line(name, text string, ahead time.Duration) []byte {
	stamp := uint64(time.Now().Add(ahead).UnixMilli())
	return h.Sign("chat", keyOf(name), rogue.Message{}.Bytes(1, []byte(name)).Int(2, stamp).Bytes(3, []byte(text)))
}

func TestChatDropsWhatIsSentAgain(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		ann, fans := s.member("ann"), s.fans(2)
		h := s.heckler()
		s.Must(ann.say("a private joke"))
		time.Sleep(time.Second)
		captured, late := h.Heard("chat"), s.fanAt(s.Site("late"), "")
		if len(captured) != 1 {
			t.Fatalf("the heckler captured %d messages", len(captured))
		}
		// While it is live, after that, and after every node has forgotten it.
		for range 200 {
			h.Publish("chat", captured[0])
			time.Sleep(time.Second)
		}
		s.heard(append(fans, ann), "ann: a private joke")
		if s.heard([]*fan{late}); late.chat().Refused < 150 {
			t.Errorf("the newcomer was hardly tried: %+v", late.chat())
		}
		s.Must(filepath.WalkDir(filepath.Dir(ann.site.Config.Dir), func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "private joke") { // a folder has no data
				t.Errorf("%s holds the line", path)
			}
			return err
		}))
	})
}

func TestChatHoldsAHostileMemberToTheRules(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		fans := append(s.fans(2), s.member("ann"))
		h := s.heckler()
		s.enrol(h, "mal", "muted", "gone")
		s.Must(s.Match.Mute("muted", true))
		if h.call("gone", 1) != "" || h.call("ann", 1) != "" || !strings.Contains(h.call("ann", 0), "somebody has the name") ||
			!strings.Contains(h.call("a\x1bb", 0), "control character") {
			t.Error("the host's answers are wrong")
		}
		time.Sleep(settled)
		s.listed(fans, "ann", "gone left", "mal", "muted muted")
		for _, name := range []string{"muted", "gone", "stranger", "ann", "alice"} {
			h.Publish("chat", h.line(name, "no", 0))
		}
		h.Publish("chat", h.line("mal", "stale", -11*time.Second))
		h.Publish("chat", h.line("mal", "post-dated", 6*time.Second))
		h.Publish("chat", h.line("mal", "\x1b]0;x\a\u202eyes", 0))
		s.heard(fans, "mal: ]0;x  yes")

		// Twenty lines a second, stamped all over the time in which they would be live.
		for i := range 400 {
			h.Publish("chat", h.line("mal", fmt.Sprint(i), time.Duration(i%14-9)*time.Second))
			time.Sleep(50 * time.Millisecond)
		}
		for _, f := range fans {
			if got := len(f.lines()) - 1; got < 15 || got > 20+4 || f.Status().Traffic.Malformed > 0 {
				t.Errorf("%s heard %d lines in 20 s: %+v", f.site.Name, got, f.Status().Traffic.Offences)
			}
		}
	})
}

func TestChatBansForgersAndNobodyElse(t *testing.T) {
	for name, forge := range map[string]func(heckler) []byte{
		"altered":   func(h heckler) []byte { return append(h.line("mal", "hi", 0), 0x28, 1) },
		"too long":  func(h heckler) []byte { return h.line("mal", strings.Repeat("x", 501), 0) },
		"not UTF-8": func(h heckler) []byte { return h.line("mal", "\xff", 0) },
		"a request": func(h heckler) []byte { return h.Sign("member", keyOf("mal"), rogue.Message{}.Bytes(1, []byte("mal"))) },
		"cut":       func(h heckler) []byte { return h.line("mal", "hi", 0)[:95] },
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
				ann := s.member("ann")
				fans := append(s.fans(2), ann)
				h := s.heckler()
				s.enrol(h, "mal")
				h.Publish("chat", forge(h))
				time.Sleep(settled)
				h.Publish("chat", h.line("mal", "banned", 0))
				s.Must(ann.say("fine"))
				s.heard(fans, "ann: fine")
				for _, f := range fans {
					if traffic := f.Status().Traffic; traffic.Malformed != 1 {
						t.Errorf("%s blamed %+v", f.site.Name, traffic.Offences)
					}
				}
			})
		})
	}
}

func TestChatHasRoomForAQuietMemberInAFlood(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		ann, fans := s.member("ann"), s.fans(2)
		h := s.heckler()
		var mob []string
		for i := range 30 {
			mob = append(mob, fmt.Sprint("mob", i+20))
		}
		s.enrol(h, mob...)
		for second := range 60 {
			if second%12 == 11 {
				s.Must(ann.say("hello"))
			}
			for _, name := range mob {
				h.Publish("chat", h.line(name, "spam", 0))
				time.Sleep(time.Second / time.Duration(len(mob)))
			}
		}
		// Far more than a peer may send costs nobody else a line either.
		junk := h.line("stranger", "spam", 0)
		time.Sleep(2 * settled)
		for i := range 1000 {
			if h.Publish("chat", junk); i == 800 {
				s.Must(ann.say("hello"))
			}
			time.Sleep(2 * time.Millisecond)
		}
		time.Sleep(settled)
		for _, f := range fans {
			all := f.lines()
			hers := slices.DeleteFunc(slices.Clone(all), func(line string) bool { return line != "ann: hello" })
			if len(hers) != 6 || len(all) < 500 || len(all) > 10*62+60 || f.Status().Traffic.TopicDrops < 900 {
				t.Errorf("%s heard %d lines, %d of them ann's: %+v", f.site.Name, len(all), len(hers), f.Status().Traffic)
			}
		}
	})
}

func TestChatsRosterIsBounded(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		h := s.heckler()
		// Letters that look like no other.
		name := func(i int) string { return string(rune(0x4e00 + i)) }
		began, joined := time.Now(), 0
		for refusal := ""; !strings.Contains(refusal, "500 members, which is the limit"); {
			switch refusal = h.call(name(joined), 0); {
			case refusal == "":
				joined++
			case strings.Contains(refusal, "too many are joining"):
				time.Sleep(time.Second)
			case joined != 500:
				t.Fatalf("after %d: %q", joined, refusal)
			}
			if elapsed := time.Since(began); joined > 32+int(elapsed.Seconds()) || joined > 500 {
				t.Fatalf("%d joined in %v", joined, elapsed)
			}
		}
		s.Must(s.Match.Mute(name(0), true))
		time.Sleep(11 * time.Minute)
		left := chatters(s.fans(1)[0].Status().Matches[0])
		if len(left) != 64 || left[0] != name(0)+" left muted" || left[63] != name(499)+" left" {
			t.Errorf("once all have lapsed, a newcomer lists %q", left)
		}
	})
}

func TestChatHoldsALineThatOvertakesItsSendersJoining(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		fans := s.fans(2)
		h := s.heckler()
		h.Publish("chat", h.line("mal", "far too early", 0))
		time.Sleep(4 * time.Second)
		h.Publish("chat", h.line("mal", "just too early", 0))
		time.Sleep(time.Second)
		s.enrol(h, "mal")
		s.heard(fans, "mal: just too early")
	})
}
