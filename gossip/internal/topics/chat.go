package topics

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	chatTopic = "chat"
	// A message that has overtaken the log is held for earlyHold. At most maxEarly
	// are, and a quarter of them from one peer.
	earlyHold = 3 * time.Second
	maxEarly  = 64
	retryGap  = 100 * time.Millisecond
)

// A Verdict is what becomes of a message on a [Chat].
type Verdict int

// The verdicts.
const (
	// Drop is for a message that an honest peer may have sent.
	Drop Verdict = iota
	// Pass sends it on to other peers.
	Pass
	// Hold has it judged again if the match log changes in the next few seconds.
	Hold
)

// A Chat is a topic whose messages are judged against the match log, which they may
// overtake. It keeps none for later. It is safe for concurrent use.
type Chat struct {
	topic   *Topic
	ledger  *ledger.Ledger
	logHead func() uint64
	judge   func([]byte) (Verdict, error)
	wake    task.Bell

	mu    sync.Mutex
	early []*earlyMessage
}

type earlyMessage struct {
	Message
	at time.Time
	// head is the log's number when it was last judged.
	head uint64
}

// Chat joins a match's chat until the match is left.
func (r *Router) Chat(s *session.Session, logHead func() uint64, judge func([]byte) (Verdict, error)) (_ *Chat, err error) {
	c := &Chat{ledger: s.Ledger, logHead: logHead, judge: judge, wake: task.NewBell()}
	if c.topic, err = r.Join(s, chatTopic, c.check); err != nil {
		return nil, fmt.Errorf("joining the chat: %w", err)
	}
	s.Tasks.TryGo(c.retry)
	return c, nil
}

// Peers returns how many peers would be sent a message now.
func (c *Chat) Peers() int { return len(c.topic.topic.ListPeers()) }

// Publish sends a message, without judging it. Nobody confirms that it arrived.
func (c *Chat) Publish(message []byte) error { return c.topic.Publish(message) }

func (c *Chat) check(m Message) (bool, error) {
	head := c.logHead()
	verdict, err := c.judge(m.Data)
	if err == nil && verdict == Hold { // the router has marked it as seen, so no later copy will be offered
		c.hold(&earlyMessage{m, time.Now(), head})
	}
	return verdict == Pass, err
}

func (c *Chat) hold(e *earlyMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	share := 0
	for _, other := range c.early {
		if other.from == e.from {
			share++
		}
	}
	if len(c.early) == maxEarly || share == maxEarly/4 {
		c.countDrop()
		return
	}
	c.early = append(c.early, e)
	c.wake.Ring()
}

func (c *Chat) countDrop() { c.ledger.Count(func(s *ledger.Stats) { s.TopicDrops++ }) }

// retry sleeps for as long as nothing is held.
func (c *Chat) retry(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		}
		for task.Sleep(ctx, retryGap) && c.release(time.Now()) > 0 {
		}
	}
}

// release judges the held messages again, and returns how many are still held.
func (c *Chat) release(now time.Time) int {
	head := c.logHead()
	var passed [][]byte
	c.mu.Lock()
	c.early = slices.DeleteFunc(c.early, func(e *earlyMessage) bool {
		if now.Sub(e.at) > earlyHold {
			c.countDrop()
			return true
		}
		if head == e.head {
			return false
		}
		e.head = head
		verdict, err := c.judge(e.Data)
		if err == nil && verdict == Pass {
			passed = append(passed, e.box)
		}
		return err != nil || verdict != Hold
	})
	left := len(c.early)
	c.mu.Unlock()
	for _, box := range passed {
		_ = c.topic.publish(box) // it fails only once the match is left
	}
	return left
}
