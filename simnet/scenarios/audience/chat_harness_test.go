package audience

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// settled is long enough for neighbours to be found, and for a message to reach them all.
const settled = 5 * time.Second

// An ear keeps what one listener has heard.
type ear struct {
	mu    sync.Mutex
	heard []node.Message
}

func listenTo(messages <-chan node.Message) *ear {
	e := &ear{}
	go func() {
		for m := range messages {
			e.mu.Lock()
			e.heard = append(e.heard, m)
			e.mu.Unlock()
		}
	}()
	return e
}

func (e *ear) messages() []node.Message {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.heard)
}

// lines returns all but the typing, sorted: gossip keeps no order.
func (e *ear) lines() (lines []string) {
	for _, m := range e.messages() {
		if m.Marker != nil {
			lines = append(lines, fmt.Sprintf("%s@%g,%g: %s", m.From, m.Marker.X, m.Marker.Y, m.Text))
		} else if !m.Typing {
			lines = append(lines, m.From+": "+m.Text)
		}
	}
	slices.Sort(lines)
	return lines
}

// A fan is a spectator that listens to the chat.
type fan struct {
	*node.Spectator
	*ear
	site *stage.Site
}

// fanAt starts a spectator of a seat; an empty one means the first.
func (s scene) fanAt(site *stage.Site, seat string) *fan {
	s.T.Helper()
	if seat == "" {
		seat = s.Settings.Players[0]
	}
	w := site.Watch(node.Pick{Seat: seat})
	for w.Viewer.Load() == nil {
		if w.Wait(10 * time.Millisecond) {
			s.T.Fatalf("%s cannot watch: %v", site.Name, w.Err)
		}
	}
	spectator := w.Spectator.Load()
	return &fan{spectator, listenTo(spectator.Listen(context.Background())), site}
}

func (s scene) fans(count int) (fans []*fan) {
	s.T.Helper()
	for i := range count {
		fans = append(fans, s.fanAt(s.Site(fmt.Sprint("fan", i)), ""))
	}
	return fans
}

// member starts a fan that has joined the chat.
func (s scene) member(name string) *fan {
	s.T.Helper()
	f := s.fanAt(s.Site(name), "")
	s.Must(f.join(name))
	return f
}

func (f *fan) join(name string) error { return f.JoinChat(context.Background(), name) }
func (f *fan) say(text string) error  { return f.Say(node.Message{Text: text}) }
func (f *fan) chat() *node.ChatStatus { return f.Status().Matches[0].Chat }

// heard checks, once the last message has had its time, that each fan has heard just these lines.
func (s scene) heard(fans []*fan, want ...string) {
	s.T.Helper()
	time.Sleep(settled)
	slices.Sort(want)
	for _, f := range fans {
		if got := f.lines(); !slices.Equal(got, want) {
			s.T.Errorf("%s heard %q, want %q", f.site.Name, got, want)
		}
	}
}

// chatters returns the chat's part of a roster.
func chatters(match node.MatchStatus) (members []string) {
	for _, m := range match.Roster {
		if m.Kind != node.ChatMember {
			continue
		}
		if m.Left {
			m.Name += " left"
		}
		if m.Muted {
			m.Name += " muted"
		}
		members = append(members, m.Name)
	}
	return members
}

// listed checks the chat's roster on the host and on each fan.
func (s scene) listed(fans []*fan, want ...string) {
	s.T.Helper()
	if got := chatters(s.Match.Status()); !slices.Equal(got, want) {
		s.T.Errorf("the host lists %q, want %q", got, want)
	}
	for _, f := range fans {
		if got := chatters(f.Status().Matches[0]); !slices.Equal(got, want) {
			s.T.Errorf("%s lists %q, want %q", f.site.Name, got, want)
		}
	}
}
