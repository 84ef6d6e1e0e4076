package gossip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/task"
)

const (
	topicChat = "chat"
	// A message that has overtaken the log is held for earlyHold. At most maxEarly
	// are, and a quarter of them from one peer.
	earlyHold = 3 * time.Second
	maxEarly  = 64
)

// A Verdict is what becomes of a message on a [Topic].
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

// A Topic carries live messages to every node of a match but its players. It keeps
// none for later. Its methods are safe for concurrent use.
type Topic struct {
	match *Match
	topic *pubsub.Topic
	judge func([]byte) (Verdict, error)
	held  task.Bell

	mu    sync.Mutex
	early []*earlyMessage
}

type earlyMessage struct {
	from       peer.ID
	at         time.Time
	box, plain []byte
	// head is the log's number when it was last judged.
	head uint64
}

// Chat joins the match's chat until the match is left. judge hears each message from a
// peer, and must not wait. If it returns an error, that peer is disconnected.
func (m *Match) Chat(judge func(message []byte) (Verdict, error)) (*Topic, error) {
	if m.cfg.Role == Player {
		return nil, errors.New("a player hears nothing that spectators say")
	}
	t := &Topic{match: m, judge: judge, held: task.NewBell()}
	var err error
	if t.topic, err = m.join(topicChat, t.validate); err != nil {
		return nil, fmt.Errorf("joining the chat: %w", err)
	}
	m.tasks.TryGo(t.retry)
	return t, nil
}

// Peers returns how many peers would be sent a message now.
func (t *Topic) Peers() int { return len(t.topic.ListPeers()) }

// Publish sends a message, without judging it. Nobody confirms that it arrived.
func (t *Topic) Publish(message []byte) error {
	return t.topic.Publish(t.match.tasks.Context(), t.match.log.box(message))
}

func (t *Topic) validate(_ context.Context, from peer.ID, message *pubsub.Message) pubsub.ValidationResult {
	n := t.match.node
	if from == n.host.ID() {
		return pubsub.ValidationAccept
	}
	verdict, head := Drop, t.match.log.number()
	plain, err := t.match.log.unbox(message.Data)
	if err == nil {
		verdict, err = t.judge(plain)
	}
	switch {
	case err != nil:
		return n.reject(from, err)
	case verdict == Pass:
		return pubsub.ValidationAccept
	case verdict == Hold:
		// The router has marked it as seen, so no later copy will be offered.
		t.hold(&earlyMessage{from, time.Now(), message.Data, plain, head})
		t.held.Ring()
	}
	return pubsub.ValidationIgnore
}

func (t *Topic) hold(e *earlyMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	share := 0
	for _, other := range t.early {
		if other.from == e.from {
			share++
		}
	}
	if len(t.early) == maxEarly || share == maxEarly/4 {
		t.match.node.ledger.count(func(s *Stats) { s.TopicDrops++ })
		return
	}
	t.early = append(t.early, e)
}

// retry sleeps for as long as nothing is held.
func (t *Topic) retry(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.held:
			if due == nil {
				due = time.After(tick)
			}
		case <-due:
			if due = nil; t.release(ctx, time.Now()) > 0 {
				due = time.After(tick)
			}
		}
	}
}

// release judges the held messages again, and returns how many are still held.
func (t *Topic) release(ctx context.Context, now time.Time) int {
	head := t.match.log.number()
	var passed [][]byte
	t.mu.Lock()
	t.early = slices.DeleteFunc(t.early, func(e *earlyMessage) bool {
		if now.Sub(e.at) > earlyHold {
			t.match.node.ledger.count(func(s *Stats) { s.TopicDrops++ })
			return true
		}
		if head == e.head {
			return false
		}
		e.head = head
		verdict, err := t.judge(e.plain)
		if err == nil && verdict == Pass {
			passed = append(passed, e.box)
		}
		return err != nil || verdict != Hold
	})
	left := len(t.early)
	t.mu.Unlock()
	for _, box := range passed {
		_ = t.topic.Publish(ctx, box) // it fails only once the match is left
	}
	return left
}
