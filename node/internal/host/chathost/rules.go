package chathost

import (
	"bytes"
	"crypto/ed25519"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/units"
)

// SetRules slows the spectators' channel, unless slow is 0, and closes it to newcomers or opens it.
func (c *Chat) SetRules(slow time.Duration, closed bool) error {
	if slow != 0 && (slow < chat.MinSlow || slow > chat.MaxSlow) {
		return fault.Invalid("the chat cannot be slowed to a line every %s: choose from %s to %s, or turn that off",
			units.Exact(slow), units.Exact(chat.MinSlow), units.Exact(chat.MaxSlow))
	}
	slow = slow.Round(time.Millisecond)
	return c.match.Writer.Update(func(b *store.Batch) error {
		if wasSlow, wasClosed := c.match.Programme.ChatRules(); slow == wasSlow && closed == wasClosed {
			return nil
		}
		door, pace := "open", "is not slowed"
		if closed {
			door = "closed"
		}
		if slow > 0 {
			pace = "takes a line every " + units.Exact(slow) + " from each member"
		}
		b.Publish(programme.ChatRulesFact(slow, closed))
		b.Events.Private("chat", "", 0, "The chat is %s to newcomers, and %s.", door, pace)
		return nil
	})
}

// checkClosed lets into a closed chat only a member under a name that it has had.
func (c *Chat) checkClosed(name string, key ed25519.PublicKey) error {
	if _, closed := c.match.Programme.ChatRules(); !closed {
		return nil
	}
	refusal := lane.Refuse(true, "the organiser has closed it to newcomers: listen, or try again later")
	for _, who := range c.match.Programme.Members() {
		if who.Kind != string(status.ChatMember) || !bytes.Equal(who.Key, key) {
			continue
		}
		if chat.Outline(who.Name) == chat.Outline(name) {
			return nil
		}
		refusal = lane.Refuse(true, "the organiser has closed it to new names: come back as %q", who.Name)
	}
	return refusal
}

// leave returns the facts that list members as left. A closed chat forgets nobody, since they
// could not come back, and its roster cannot grow.
func (c *Chat) leave(gone ...*pb.MemberFact) (facts []gossip.Fact) {
	if _, closed := c.match.Programme.ChatRules(); !closed {
		return roster.Leave(c.match.Programme, gone...)
	}
	for _, who := range gone {
		facts = append(facts, programme.MemberFact(who))
	}
	return facts
}
