package chatroom

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/status"
)

// listenerQueue is how many messages a listener may be behind.
const listenerQueue = 256

// The channels of chat.
const (
	spectatorsChannel = "spectators"
	CastersChannel    = "casters"
)

// A Message is node.Message, field for field.
type Message struct {
	From    string
	Text    string
	Marker  *Marker
	Typing  bool
	Time    time.Time
	Channel string
}

// A Marker is a point on the map.
type Marker struct{ X, Y float64 }

// Said returns the message as it is sent.
func (m Message) Said() *chatpb.Said {
	said := &chatpb.Said{From: m.From, Text: plainLine(m.Text), Typing: m.Typing}
	if m.Marker != nil {
		said.Marker = &chatpb.Marker{X: m.Marker.X, Y: m.Marker.Y}
	}
	return said
}

func plainLine(text string) string { return strings.TrimSpace(names.Line(text)) }

// Listeners hands each message to whoever is listening at that moment, and keeps none.
type Listeners struct {
	now func() time.Time

	mu                     sync.Mutex
	queues                 map[*listener]bool
	heard, refused, missed uint64
	closed                 bool
}

// NewListeners stamps messages by the clock now.
func NewListeners(now func() time.Time) *Listeners {
	return &Listeners{now: now, queues: map[*listener]bool{}}
}

type listener struct {
	offer func(Message) bool
	end   func()
}

// Listen returns the messages from now until ctx ends or l is closed, each as convert gives it.
func Listen[T any](ctx context.Context, l *Listeners, convert func(Message) T) <-chan T {
	queue, who := make(chan T, listenerQueue), &listener{}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		close(queue)
		return queue
	}
	stop := context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.queues[who] {
			delete(l.queues, who)
			close(queue)
		}
	})
	who.end = func() { stop(); close(queue) }
	who.offer = func(m Message) bool {
		select {
		case queue <- convert(m):
			return true
		default:
			return false
		}
	}
	l.queues[who] = true
	return queue
}

// Tell hands a message to every listener that has room for it.
func (l *Listeners) Tell(said *chatpb.Said, channel string) {
	m := Message{From: names.Line(said.From), Text: plainLine(said.Text), Typing: said.Typing, Time: l.now(), Channel: channel}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard++
	if m.Text == "" && said.Marker == nil && !m.Typing {
		return // it is of a kind that a later version has added
	}
	for who := range l.queues {
		if said.Marker != nil {
			m.Marker = &Marker{said.Marker.X, said.Marker.Y}
		}
		if !who.offer(m) {
			l.missed++
		}
	}
}

// Refuse counts a message that was not let through.
func (l *Listeners) Refuse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refused++
}

// Status returns the counts of messages.
func (l *Listeners) Status() *status.Chat {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &status.Chat{Heard: l.heard, Refused: l.refused, Missed: l.missed}
}

// Close ends every listener's channel, and those of later ones at once.
func (l *Listeners) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for who := range l.queues {
		who.end()
	}
	l.queues, l.closed = nil, true
}
