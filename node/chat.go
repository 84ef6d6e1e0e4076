package node

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/names"
)

// listenerQueue is how many messages a listener may be behind.
const listenerQueue = 256

// The channels of chat.
const (
	spectatorsChannel = "spectators"
	castersChannel    = "casters"
)

// A Message is a line of chat, a marker on the map, or the news that somebody is
// typing. [Spectator.Say] reads only Text, Marker and Typing.
type Message struct {
	From string `json:"from"`
	// Text is a line, or a marker's label: at most 500 characters, and none of them a
	// control character. It is anybody's words, so show it as text and never as markup.
	Text   string  `json:"text,omitempty"`
	Marker *Marker `json:"marker,omitempty"`
	// Typing holds for five seconds, or until the sender's next line.
	Typing bool `json:"typing,omitempty"`
	// Time is when it came, by this node's wall clock.
	Time time.Time `json:"time"`
	// Channel is "spectators" or "casters".
	Channel string `json:"channel"`
}

// A Marker is a point on the map, in the game's own units.
type Marker struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// ChatStatus is a node's part in a match's chat.
type ChatStatus struct {
	// Name is what this node chats as; it is empty until [Spectator.JoinChat].
	Name  string `json:"name,omitempty"`
	Muted bool   `json:"muted,omitempty"`
	// Typing is who else is, on a spectator's or a caster's own channel.
	Typing []string `json:"typing,omitempty"`
	// Heard counts the messages that were let through, and Refused those that were not
	// live, were over a limit, or came from a muted member.
	Heard   uint64 `json:"heard"`
	Refused uint64 `json:"refused"`
	// Missed counts those that a listener was too far behind to be given.
	Missed uint64 `json:"missed"`
}

func (m Message) said() *chatpb.Said {
	said := &chatpb.Said{From: m.From, Text: plainLine(m.Text), Typing: m.Typing}
	if m.Marker != nil {
		said.Marker = &chatpb.Marker{X: m.Marker.X, Y: m.Marker.Y}
	}
	return said
}

// encode is said for a message that is yet to be sent.
func (m Message) encode() (*chatpb.Said, error) {
	said := m.said()
	if said.Text == "" && said.Marker == nil && !said.Typing {
		return nil, invalid("there is nothing to say: give a text or a marker")
	}
	if err := chat.Check(said); err != nil {
		return nil, invalid("%w", err)
	}
	return said, nil
}

func plainLine(text string) string { return strings.TrimSpace(names.Line(text)) }

// listeners hands each message to whoever is listening at that moment, and keeps none.
type listeners struct {
	now func() time.Time

	mu                     sync.Mutex
	queues                 map[chan Message]func() bool // each with what stops it waiting for its context
	heard, refused, missed uint64
	closed                 bool
}

func newListeners(now func() time.Time) *listeners {
	return &listeners{now: now, queues: map[chan Message]func() bool{}}
}

func (l *listeners) add(ctx context.Context) <-chan Message {
	queue := make(chan Message, listenerQueue)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		close(queue)
		return queue
	}
	l.queues[queue] = context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.queues[queue] != nil {
			delete(l.queues, queue)
			close(queue)
		}
	})
	return queue
}

func (l *listeners) tell(said *chatpb.Said, channel string) {
	m := Message{From: names.Line(said.From), Text: plainLine(said.Text), Typing: said.Typing, Time: l.now(), Channel: channel}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard++
	if m.Text == "" && said.Marker == nil && !m.Typing {
		return // it is of a kind that a later version has added
	}
	for queue := range l.queues {
		if said.Marker != nil {
			m.Marker = &Marker{said.Marker.X, said.Marker.Y}
		}
		select {
		case queue <- m:
		default:
			l.missed++
		}
	}
}

func (l *listeners) refuse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refused++
}

func (l *listeners) status() *ChatStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &ChatStatus{Heard: l.heard, Refused: l.refused, Missed: l.missed}
}

func (l *listeners) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for queue, stop := range l.queues {
		stop()
		close(queue)
	}
	l.queues, l.closed = nil, true
}
