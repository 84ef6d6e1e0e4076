package springserve

import (
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

// Chat goes straight to the engines that are there, and never into the history: a later
// engine does not get it, and nothing that is made from a round holds it.

// chatRoom is how much of a link's queue the game leaves to chat.
const chatRoom = 8 << 10

// tell shows a message in each engine.
func (s *server) tell(m node.Message) {
	for _, g := range s.guests {
		if m.Marker != nil {
			// A marker needs a player, and the guest's own slot is the only one that is no seat's.
			g.interject(g.hello.Version.Marker(slot, m.Marker.X, m.Marker.Y, m.From, m.Text))
		} else if m.Text != "" {
			g.interject(springmsg.ChatLine(m.From, m.Text))
		}
	}
}

// relay sends what a guest's user has typed or marked. The engine shows that only when it
// comes back, as it does from the chat.
func (s *server) relay(g *guest, m []byte) {
	remark, ok := g.hello.Version.Remark(m)
	if !ok || s.Chat == nil {
		return
	}
	message := node.Message{Text: remark.Text}
	if remark.Marked {
		message.Marker = &node.Marker{X: remark.X, Y: remark.Z}
	}
	if err := s.Chat.Say(message); err != nil {
		g.interject(springmsg.ChatLine("delaycast", "Not sent: "+err.Error()))
	}
}

// interject queues messages between two of the game's.
func (g *guest) interject(messages []byte) {
	switch {
	case !g.admitted || !g.parting.IsZero():
	case len(messages) > g.link.Room():
		g.missedChat++
	default:
		g.link.Write(messages)
	}
}
