package spring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/simnet/testkit"
)

const mapDraw = 32

// A fakeChat sends what is said back, as the real one does.
type fakeChat struct {
	messages chan node.Message
	mu       sync.Mutex
	said     []string
}

func newFakeChat() *fakeChat { return &fakeChat{messages: make(chan node.Message, 256)} }

func (c *fakeChat) Listen(context.Context) <-chan node.Message { return c.messages }

func (c *fakeChat) tell(messages ...node.Message) {
	for _, m := range messages {
		select {
		case c.messages <- m:
		default:
		}
	}
}

func (c *fakeChat) Say(m node.Message) error {
	line := m.Text
	if line == "too soon" {
		return errors.New("wait a moment")
	} else if m.Marker != nil {
		line += fmt.Sprintf("@%g,%g", m.Marker.X, m.Marker.Y)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.said, m.From = append(c.said, line), "me"
	c.tell(m)
	return nil
}

func (c *fakeChat) lines() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.said)
}

func interjected(m []byte) bool { return m[0] == mapDraw || m[0] == springmsg.Chat && m[2] == 255 }

// heldAtEnd is a round that does not end until release is called.
func heldAtEnd(t *testing.T, body []byte) (round games.Round, release func()) {
	ctx, release := context.WithCancel(t.Context())
	whole := roundOf(springmsg.Head(version), body, 50_000, io.EOF)
	return roundFunc(func() (node.Record, error) {
		record, err := whole.Next()
		if err != nil {
			<-ctx.Done()
		}
		return record, err
	}), release
}

func TestChatComesBetweenTheGamesMessagesAndIsNotKept(t *testing.T) {
	t.Parallel()
	// The game is several times what a link queues, so chat meets a backlog.
	game := broadcasts(1)
	for range 150 {
		game = slices.Insert(game, 9, springmsg.Long(50, make([]byte, 1999)))
	}
	round, release := heldAtEnd(t, bodyOf(game))
	talk := newFakeChat()
	server := serve(t, games.ServeConfig{Chat: talk}, round)
	first := newEngine(t, server.address(t), version)
	testkit.Eventually(t, patience, "the game's end", func() bool {
		talk.tell(node.Message{From: "ann", Text: "/cheat"}, node.Message{From: "ann", Typing: true}, node.Message{From: "ben", Marker: &node.Marker{X: 7, Y: 9}})
		return count(first.received(), springmsg.GameOver) > 0
	})
	talk.tell(node.Message{From: "ann", Text: "last"})
	testkit.Eventually(t, patience, "the last line", func() bool { return bytes.Contains(slices.Concat(first.received()...), []byte("ann: last")) })
	late := newEngine(t, server.address(t), version)
	late.await(t, 1, springmsg.GameOver)
	release()
	must(0, server.wait(t, patience))

	got, notGame := first.received(), func(m []byte) bool { return interjected(m) || m[0] == springmsg.Quit || m[0] == springmsg.Progress }
	during := got[:slices.IndexFunc(got, func(m []byte) bool { return m[0] == springmsg.GameOver })]
	for _, want := range []string{"\x07\x10\xff\xfdann: /cheat\x00", "\x20\x11\xfa\x00\x07\x00\x00\x00\x09\x00\x00\x00\x00ben\x00"} {
		if !slices.ContainsFunc(during, func(m []byte) bool { return string(m) == want }) {
			t.Errorf("the engine did not get %q during the game", want)
		}
	}
	if slices.ContainsFunc(late.received(), interjected) {
		t.Error("a later engine got earlier chat")
	}
	if !slices.EqualFunc(slices.DeleteFunc(got, notGame), slices.DeleteFunc(late.received(), notGame), bytes.Equal) {
		t.Error("chat changed the game's own messages")
	}
}

func TestWhatIsTypedInTheEngineGoesToTheOthers(t *testing.T) {
	t.Parallel()
	round, release := heldAtEnd(t, bodyOf(broadcasts(1)))
	talk := newFakeChat()
	server := serve(t, games.ServeConfig{Chat: talk}, round)
	engine := newEngine(t, server.address(t), version)
	engine.await(t, 1, springmsg.GameOver)
	const line = 2
	engine.do(func() {
		for _, c := range engine.conns {
			c.Write(slices.Concat(chat(254, "\xff\x01\x02\x03nice"), chat(3, "a whisper"), chat(254, "/kick bob"), chat(254, "!vote y"),
				springmsg.Short(mapDraw, []byte{250, line}, make([]byte, 17)), springmsg.Short(mapDraw, []byte{250, 0, 1}),
				springmsg.Short(mapDraw, []byte{250, 0, 1, 1, 0, 0, 5, 0, 0, 0, 0}, springmsg.Text("here")), chat(253, "too soon")))
		}
	})
	for _, want := range []string{"me: nice", "me: here", "delaycast: Not sent: wait a moment"} {
		testkit.Eventually(t, patience, want, func() bool { return bytes.Contains(slices.Concat(engine.received()...), []byte(want)) })
	}
	if got := talk.lines(); !slices.Equal(got, []string{"nice", "here@257,5"}) {
		t.Errorf("the others got %q", got)
	}
	release()
	must(0, server.wait(t, time.Minute))
}

func TestMarkersHaveEachEnginesForm(t *testing.T) {
	const narrow, wide = "\xfa\x00\x2c\x01\xff\x7f\x00a: b\x00", "\xfa\x00\x2c\x01\x00\x00\x70\x11\x01\x00\x00a: b\x00"
	for engine, want := range map[string]string{
		"": "\x1f\x0e" + narrow, "105.1.1-2590-gb9462a0 BAR105": "\x1f\x0e" + narrow, "2025.01.6": "\x1f\x0e" + narrow,
		"2025.03.1": "\x1f\x12" + wide, "2025.04.09": "\x1f\x12" + wide, "2025.04.10": "\x20\x12" + wide, "2025.06.12": "\x20\x12" + wide,
	} {
		v := springmsg.VersionOf(engine)
		got := v.Marker(250, 300, 70000, "a", "b")
		if remark, ok := v.Remark(got); string(got) != want || !ok || remark.X != 300 || remark.Text != "a: b" {
			t.Errorf("%q: got %q, read as %+v", engine, got, remark)
		}
	}
}

// FuzzChat checks that no text can become anything but chat under its speaker's name, and
// that nothing an engine sends is misread.
func FuzzChat(f *testing.F) {
	f.Add("ann", strings.Repeat("😀", 500), 1.5, chat(254, "hi"))
	f.Add(strings.Repeat("é", 64), "a\x00\x02\xff\x01\x01\x01\n<alice> "+strings.Repeat("gg ", 90), -1e300, version.Marker(1, 2, 3, "a", "b"))
	f.Fuzz(func(t *testing.T, speaker, text string, at float64, fromEngine []byte) {
		var splitter springmsg.Splitter
		stream, taken, byline := slices.Concat(springmsg.ChatLine(speaker, text), version.Marker(250, at, at, speaker, text)), 0, ""
		must(0, splitter.Split(stream, func(m []byte) error {
			taken += len(m)
			words := string(m[4 : len(m)-1])
			if m[0] == mapDraw {
				words = words[9:]
			} else if name, _, _ := strings.Cut(words, ": "); len(words) > 127 || byline != "" && name+":" != byline && !strings.Contains(speaker, ":") {
				t.Errorf("a line of %d bytes starts with %q", len(words), name)
			} else {
				byline = name + ":"
			}
			if !interjected(m) || !utf8.ValidString(words) || strings.ContainsAny(words, "\x00\b\r\n") {
				t.Errorf("got the message %q", m)
			}
			return nil
		}))
		if taken != len(stream) {
			t.Errorf("%d of %d bytes are messages", taken, len(stream))
		}
		_ = splitter.Split(fromEngine, func(m []byte) error { // it need not be a stream
			for _, v := range []springmsg.Version{{}, version} {
				if remark, _ := v.Remark(m); !utf8.ValidString(remark.Text) {
					t.Errorf("%q was read as %q", m, remark.Text)
				}
			}
			return nil
		})
	})
}
