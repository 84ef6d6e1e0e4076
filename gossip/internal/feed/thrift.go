package feed

import (
	"time"

	"github.com/delaycast/delaycast/gossip/internal/session"
)

// A key comes about four times, which makes it fast. A spectator that follows several plays
// cannot afford that for each, and takes their keys from their parents alone.
const (
	// thriftEvery keys, one still comes from everybody, which shows a parent that trails.
	thriftEvery = 32
	// thriftPause is how long all keys come from everybody after one was overdue.
	thriftPause = 3 * time.Second
)

// A thrift decides where a receiver's keys come from.
type thrift struct {
	counted bool // among the node's live plays
	source  *partner
	lateAt  time.Time
}

// keySource returns the only neighbour that should send keys, or nil for all.
func (r *receiver) keySource(pulls bool, now time.Time) *partner {
	t, s := &r.thrift, r.feed.session
	t.count(s, r.link > 0 && r.link < r.last)
	if parent := r.parent.Current(); parent != nil { // it stays after the last block
		t.source = parent
	}
	if now.Sub(r.keyDue) >= keyOverdue {
		t.lateAt = now
	}
	if pulls || s.Role != session.Spectator || s.LivePlays.Load() < 2 || r.offers[t.source] == nil || now.Sub(t.lateAt) < thriftPause {
		return nil
	}
	return t.source
}

func (t *thrift) count(s *session.Session, live bool) {
	switch {
	case live == t.counted:
	case live:
		s.LivePlays.Add(1)
	default:
		s.LivePlays.Add(-1)
	}
	t.counted = live
}
