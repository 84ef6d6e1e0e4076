package node

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/host"
)

// A Message is a line of chat, a marker on the map, or the news that somebody is
// typing. [Spectator.Say] reads only Text, Marker and Typing.
type Message struct {
	// From ends in ": spectator" if a seat or a caster has since been given the member's name.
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
	// Latest is set on the host: the number of the newest line in [Match.ChatHistory].
	Latest uint64 `json:"latest,omitempty"`
	// SlowSeconds and Closed are the [ChatRules]. A caster has neither.
	SlowSeconds float64 `json:"slow_seconds,omitempty"`
	Closed      bool    `json:"closed,omitempty"`
}

// ChatRules are the organiser's for the spectators' channel. The casters' has none.
type ChatRules struct {
	// Slow is the least time between a member's lines, from two seconds to ten minutes. With 0 the chat is not slowed.
	Slow time.Duration
	// Closed keeps newcomers out. Those who have been members can come back, and anybody can listen.
	Closed bool
}

// JoinChat makes the spectator a member of the chat until it is closed. The name is its
// folder's, so it can be taken again after a restart. A caster has its ticket's name,
// whatever is given. If the host does not take it within 30 seconds the error is
// [ErrUnreachable]; for a name that is refused it is [ErrInvalid]. ctx bounds this call only.
func (s *Spectator) JoinChat(ctx context.Context, name string) error {
	return s.spectator.Session.Chat.Join(ctx, name)
}

// Listen returns the messages of the spectator's channel, its own among them, from now
// until ctx ends or the spectator is closed. It need not have joined the chat. A listener
// that is 256 messages behind misses the next ones, which [ChatStatus] counts.
func (s *Spectator) Listen(ctx context.Context) <-chan Message {
	return chatroom.Listen(ctx, s.spectator.Session.Chat.Listeners(), messageOf)
}

// Say sends a line or a marker, at most one a second unless the chat is slowed, to whoever is listening now. Nobody
// confirms that it arrived. It may be told of typing at every key: it passes that on only
// now and then. The error is [ErrUnreachable] if the spectator has no peer, and
// [ErrInvalid] if the message is refused.
func (s *Spectator) Say(m Message) error {
	return s.spectator.Session.Chat.Say(chatroom.Message{Text: m.Text, Marker: (*chatroom.Marker)(m.Marker), Typing: m.Typing})
}

// Listen is [Spectator.Listen] for a moderator: it hears the spectators and the casters.
// What casters say is ahead of the delay, so do not show it to spectators.
func (m *hosted) Listen(ctx context.Context) <-chan Message {
	return chatroom.Listen(ctx, m.match.Listeners(ctx), messageOf)
}

// A ChatLine is a line or a marker that the host has kept for its moderator.
type ChatLine struct {
	// Number rises with each, though not by one.
	Number uint64 `json:"number"`
	Message
}

// ChatHistory returns what [Match.Listen] has heard, with numbers above after, oldest first. The
// latest 2,000 are kept, until the host stops, or the match is over and everybody has left.
func (m *hosted) ChatHistory(after uint64) []ChatLine {
	return each(m.match.ChatHistory(after), func(l host.ChatLine) ChatLine { return ChatLine{l.Number, messageOf(l.Message)} })
}

// Mute silences a caster or a member of the chat, or lets it speak again. It holds for
// every name that the member takes from the same folder, and across restarts.
func (m *hosted) Mute(name string, muted bool) error { return m.match.Mute(name, muted) }

// ChatRules returns those in force. A tournament's match has the tournament's.
func (m *hosted) ChatRules() ChatRules {
	slow, closed := m.match.ChatRules()
	return ChatRules{slow, closed}
}

// SetChatRules changes them at once, and they hold across restarts.
func (m *hosted) SetChatRules(r ChatRules) error { return m.match.SetChatRules(r.Slow, r.Closed) }

func messageOf(m chatroom.Message) Message {
	return Message{m.From, m.Text, (*Marker)(m.Marker), m.Typing, m.Time, m.Channel}
}
