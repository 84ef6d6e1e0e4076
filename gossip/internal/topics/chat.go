package topics

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"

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
	// maxJudged is above the messages that the chat lets through while one is live.
	maxJudged = 512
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
	pages   *Pages
	ledger  *ledger.Ledger
	logHead func() uint64
	judge   func([]byte) (Verdict, error)
	wake    task.Bell

	mu    sync.Mutex
	early []*earlyMessage
	// judged says by a message's hash whether it passed. The router knows nothing of the copies that pages bring.
	judged *lru.Cache[[sha256.Size]byte, bool]
}

func newVerdicts() *lru.Cache[[sha256.Size]byte, bool] {
	verdicts, _ := lru.New[[sha256.Size]byte, bool](maxJudged) // the size is positive
	return verdicts
}

type earlyMessage struct {
	Message
	at time.Time
	// head is the log's number when it was last judged.
	head uint64
}

// Chat joins a match's chat until the match is left.
func (r *Router) Chat(s *session.Session, pages *Pages, logHead func() uint64, judge func([]byte) (Verdict, error)) (_ *Chat, err error) {
	c := &Chat{pages: pages, ledger: s.Ledger, logHead: logHead, judge: judge, wake: task.NewBell(), judged: newVerdicts()}
	if c.topic, err = r.Join(s, chatTopic, c.check); err != nil {
		return nil, fmt.Errorf("joining the chat: %w", err)
	}
	pages.chat.Store(c)
	s.Tasks.TryGo(c.retry)
	return c, nil
}

// Peers returns how many peers would be sent a message now.
func (c *Chat) Peers() int { return len(c.topic.topic.ListPeers()) }

// Publish sends a message, without judging it. Nobody confirms that it arrived.
func (c *Chat) Publish(message []byte) error { return c.topic.Publish(message) }

// hearPage takes in a message that a page has brought, and gives it to the router if it passes.
func (c *Chat) hearPage(box []byte, from peer.ID) error {
	plain, err := c.topic.unbox(box)
	if err != nil {
		return err
	}
	pass, again, err := c.judgeOnce(Message{plain, from, box})
	if pass && !again {
		_ = c.topic.publish(box) // it fails only once the match is left
	}
	return err
}

func (c *Chat) check(m Message) (bool, error) {
	pass, _, err := c.judgeOnce(m)
	return pass, err
}

// judgeOnce gives a copy the verdict of the first, and sends pages the first if it passes.
func (c *Chat) judgeOnce(m Message) (pass, again bool, err error) {
	head, id := c.logHead(), sha256.Sum256(m.box)
	c.mu.Lock()
	defer c.mu.Unlock()
	if pass, again = c.judged.Peek(id); again {
		return pass, true, nil
	}
	verdict, err := c.judge(m.Data)
	if err != nil {
		return false, false, err
	}
	c.judged.Add(id, verdict == Pass)
	switch verdict {
	case Pass:
		c.tellPages(m)
	case Hold: // no later copy will be judged
		c.hold(&earlyMessage{m, time.Now(), head})
	}
	return verdict == Pass, false, nil
}

func (c *Chat) tellPages(m Message) {
	if dropped := c.pages.send(m.box, m.from); dropped > 0 {
		c.ledger.Count(func(s *ledger.Stats) { s.TopicDrops += dropped })
	}
}

// hold needs the lock.
func (c *Chat) hold(e *earlyMessage) {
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
			c.tellPages(e.Message)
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
