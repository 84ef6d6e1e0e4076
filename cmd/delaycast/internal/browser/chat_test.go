package browser

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

func TestPublicPageChatsUnderTheRules(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", node.Settings{Players: []string{"alice"}})
	spectator, _ := watch(t, m.WatchTicket())
	b.open(c.server.Process().PublicURL)
	b.reach("Choose a name")
	b.keys("Al1ce\r")
	b.shows(".talk [role=alert]", `could be taken for "alice"`)
	b.keys("\b\b\b\b\bann\r")
	b.reach("Chat as ann")

	say(t, m, spectator, "dave", markup)
	b.shows("[role=log] li", "dave "+markup)
	heard := spectator.Listen(t.Context())
	b.keys("gg\r")
	for line, deadline := (node.Message{}), time.After(patience); line.From != "ann" || line.Text != "gg"; {
		select {
		case line = <-heard:
		case <-deadline:
			t.Fatal("the page's line has not come")
		}
	}
	b.isSound()

	must(t, m.SetChatRules(node.ChatRules{Slow: 10 * time.Minute}))
	b.open(c.server.Process().PublicURL)
	b.shows(".talk header", "One line in 600 s")
	b.reach("Chat as ann")
	b.keys("again\r")
	b.shows(".talk [role=alert]", "has slowed the chat")
	must(t, m.Mute("ann", true))
	b.shows(".talk header", "has muted you")
}
