package logsync

import (
	"context"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/task"
)

// topicGrace is how long GossipSub has to bring an entry that a neighbour has spoken of.
const topicGrace = 2 * neighbour.Tick

// A conversation compares our log's number with one neighbour's, and fetches what GossipSub
// did not bring. A host that lacks any entry has been restored.
type conversation struct {
	*Syncer
	with *neighbour.Neighbour
	told uint64 // only Tell uses it

	mu      sync.Mutex
	head    uint64 // the neighbour's
	headAt  time.Time
	chasing bool
}

// Greet starts to compare logs with a neighbour.
func (y *Syncer) Greet(n *neighbour.Neighbour) neighbour.Conversation {
	c := &conversation{Syncer: y, with: n}
	c.heard(n.LogHead, time.Time{})
	return c
}

func (c *conversation) Tell(news *pb.News, _ bool) bool {
	head := c.log.Head()
	c.mu.Lock()
	defer c.mu.Unlock()
	if head > max(c.told, c.head) && !c.with.Player {
		news.LogHead, c.told = head, head
	}
	return news.LogHead > 0
}

func (c *conversation) Hear(news *pb.News) error {
	if news.LogHead > 0 {
		c.heard(news.LogHead, time.Now())
	}
	return nil
}

func (*conversation) End() {}

func (c *conversation) heard(head uint64, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if head > c.head {
		if c.head <= c.log.Head() { // or a busy log would put the fetch off for ever
			c.headAt = at
		}
		c.head = head
	}
	if !c.chasing && !c.session.Role.Hides() && (c.head > c.log.Head() || c.mustShow(c.with.ID, c.with.Since)) {
		c.chasing = c.session.Tasks.TryGo(func(context.Context) { c.chase() })
	}
}

// chase runs while there is reason to fetch from the neighbour. One whose entries do not
// come is asked less and less often.
func (c *conversation) chase() {
	var bar choice.Bar
	for {
		now := time.Now()
		c.mu.Lock()
		behind, show := c.head > c.log.Head(), c.mustShow(c.with.ID, c.with.Since)
		due := show || now.Sub(c.headAt) >= topicGrace && !bar.Holds(now)
		c.chasing = behind || show
		c.mu.Unlock()
		if !behind && !show {
			return
		}
		if due && c.catchUp(c.with.Line().Conn()) {
			bar.Fail(now, time.Second, time.Minute)
		}
		if !task.Sleep(c.with.Context(), neighbour.Tick) {
			return
		}
	}
}
