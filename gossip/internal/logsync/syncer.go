package logsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/census"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/topics"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	maxReply = 16 << 20
	// maxNearby nodes of the local network are asked for the log.
	maxNearby = 8
	// showSpread is over how long those who hold a branch spread their calls to the host.
	showSpread = 3 * time.Second
)

// A Syncer is safe for concurrent use.
type Syncer struct {
	session *session.Session
	log     *matchlog.Log
	census  *census.Census
	topic   atomic.Pointer[topics.Topic]
	// At most one fetch runs in the background, and one call that shows the host a branch.
	fetching, showing atomic.Bool
	// shownAt is when the host was last told which entry our log ends in.
	shownAt atomic.Pointer[time.Time]
}

// New returns a syncer that has not joined the log's topic.
func New(s *session.Session, log *matchlog.Log, count *census.Census) *Syncer {
	return &Syncer{session: s, log: log, census: count}
}

// Subscribe joins the log's topic.
func (y *Syncer) Subscribe(router *topics.Router) error {
	topic, err := router.Join(y.session, line.Log, y.check)
	if err != nil {
		return fmt.Errorf("joining the match log: %w", err)
	}
	y.topic.Store(topic)
	return nil
}

// Publish sends out the host's new entry. Neighbours fetch what they miss, and what is too large.
func (y *Syncer) Publish(signed []byte) {
	if topic := y.topic.Load(); topic != nil && len(signed) <= topics.MaxMessage {
		_ = topic.Publish(signed)
	}
}

// check passes on only an entry that is new to us, so nobody can keep an old
// one circulating. Whoever misses one that way hears of it from a neighbour.
func (y *Syncer) check(m topics.Message) (pass bool, err error) {
	outcome := matchlog.Ignored
	if y.session.Role == session.Host { // it may be of a branch, which is fetched whole
		err = y.log.Verify(m.Data)
	} else if outcome, err = y.log.Apply(m.Data); outcome == matchlog.Forked {
		y.showHost()
	}
	if !offends(err) {
		err = nil
	}
	return outcome == matchlog.Applied, err
}

// offends reports whether an entry's error is the fault of the peer that sent it.
func offends(err error) bool {
	_, newer := errors.AsType[*blocks.VersionError](err)
	return err != nil && !newer
}

// Sync fetches the log from a relay or the host, or failing those from a node on the
// local network. An error is the host's.
func (y *Syncer) Sync(ctx context.Context) error {
	s := y.session
	sources := s.CallOrder()
	if nearby := s.P2P.Nearby(); s.Role != session.Caster {
		sources = append(sources, nearby[:min(len(nearby), maxNearby)]...)
	}
	var hostErr error
	for _, from := range sources {
		conn, err := s.Connect(ctx, from)
		var unixMs int64
		if err == nil {
			unixMs, err = y.fetch(ctx, conn)
		}
		if err == nil && y.log.Head() > 0 {
			s.Contact.Record(nil, unixMs, s.Now())
			return nil
		}
		if from.ID == s.Host.ID {
			hostErr = cmp.Or(err, session.ErrNotYet)
		}
	}
	s.Contact.Record(hostErr, 0, s.Now())
	return hostErr
}

// Head returns the number of the log's last entry.
func (y *Syncer) Head() uint64 { return y.log.Head() }

// Compare acts on the number of the log that an introducer has, at the end of a visit.
func (y *Syncer) Compare(conn network.Conn, head uint64) {
	if head > y.log.Head() || y.mustShow(conn.RemotePeer(), time.Now()) {
		y.catchUp(conn)
	}
}

// mustShow reports whether a peer that we met at some time is the host, and has not just been
// shown our log. It may have been restored since, and two branches can be equally long.
func (y *Syncer) mustShow(id peer.ID, met time.Time) bool {
	shownAt := y.shownAt.Load()
	return id == y.session.Host.ID && (shownAt == nil || met.Sub(*shownAt) > line.AnswerTimeout)
}

// catchUp fetches the log over conn in the background, and reports false if
// another fetch is under way.
func (y *Syncer) catchUp(conn network.Conn) bool {
	return y.once(&y.fetching, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 2*neighbour.Silence) // a trickle must not hold the one place
		defer cancel()
		_, _ = y.fetch(ctx, conn) // while we are behind, another neighbour is tried
	})
}

// showHost has a peer that has met an entry of another branch call the host, which learns
// from the request what it lacks.
func (y *Syncer) showHost() {
	tip := y.log.Tip()
	y.once(&y.showing, func(ctx context.Context) {
		if !task.Sleep(ctx, rand.N(showSpread)) || y.log.Tip() != tip {
			return
		}
		if conn, err := y.session.Connect(ctx, y.session.Host); err == nil {
			_, _ = y.fetch(ctx, conn) // the next entry that does not fit has it try again
		}
	})
}

// once starts f, unless running says that it is under way.
func (y *Syncer) once(running *atomic.Bool, f func(context.Context)) bool {
	return running.CompareAndSwap(false, true) && y.session.Tasks.TryGo(func(ctx context.Context) {
		defer running.Store(false)
		f(ctx)
	})
}
