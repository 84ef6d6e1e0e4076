package feed

import (
	"crypto/ed25519"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/census"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pulse"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// maxPlays is how many plays one message has news of.
const maxPlays = line.MaxControl / 512

// Channel is what a [Set] needs of the channel that its plays flow through.
type Channel struct {
	Neighbours *neighbour.Set
	Pulse      *pulse.Pulse
	// Load is called when a peer asks for a play that the set lacks, with the
	// first 8 bytes of the play's id. It may add the play.
	Load func(play [8]byte)
	// Spreading is called when a source has blocks past its gate.
	Spreading func()
	// Carries reports whether the node carries a circuit for a seat.
	Carries func(seat ed25519.PublicKey) bool
	// Sent counts the bytes of the blocks that are served.
	Sent      *atomic.Uint64
	Shortfall *census.Shortfall
}

// A Set is the feeds of one channel. It is safe for concurrent use.
type Set struct {
	channel Channel
	session *session.Session

	mu       sync.Mutex
	feeds    map[uint64]*Feed
	partners map[*partner]struct{}
}

// NewSet returns a set without feeds.
func NewSet(c Channel) *Set {
	return &Set{channel: c, session: c.Neighbours.Session, feeds: map[uint64]*Feed{}, partners: map[*partner]struct{}{}}
}

// Add starts a feed. The set must not have one for the same play.
func (s *Set) Add(cfg Config) *Feed {
	f := newFeed(s, cfg)
	s.insert(f)
	f.start()
	return f
}

func (s *Set) insert(f *Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds[f.tag] = f
	for p := range s.partners {
		f.news.greet(p)
	}
	s.channel.Neighbours.Review.Ring()
}

func (s *Set) remove(f *Feed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.feeds[f.tag] == f {
		delete(s.feeds, f.tag)
	}
}

// Empty reports whether there is no feed.
func (s *Set) Empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.feeds) == 0
}

// Interval returns that of one of a seat's plays, or false if the set has none.
func (s *Set) Interval(seat ed25519.PublicKey) (time.Duration, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.feeds {
		if seat.Equal(f.play.SeatKey) {
			return f.play.Interval, true
		}
	}
	return 0, false
}

// find returns the feed that a peer asks for, or nil.
func (s *Set) find(tag uint64) *Feed {
	get := func() *Feed {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.feeds[tag]
	}
	f := get()
	if f == nil {
		s.channel.Load([8]byte(binary.LittleEndian.AppendUint64(nil, tag)))
		f = get()
	}
	if f != nil {
		f.askedAt.Store(new(time.Now()))
	}
	return f
}

// A playRequest is the first message on a lane of one play.
type playRequest interface {
	proto.Message
	GetPlay() uint64
}

// receiveRequest is [Set.asked] for a request that has yet to be read.
func (s *Set) receiveRequest(l *line.Line, request playRequest) (*Feed, *neighbour.Neighbour) {
	if l.Receive(request, line.MaxRequest) != nil {
		return nil, nil
	}
	return s.asked(l, request.GetPlay())
}

// asked returns the feed that a neighbour asks for on l, or refuses and returns
// nil. A play with nothing past the gate gets the answer of an unknown one.
func (s *Set) asked(l *line.Line, tag uint64) (*Feed, *neighbour.Neighbour) {
	n := s.channel.Neighbours.Caller(l)
	if n == nil {
		return nil, nil
	}
	f := s.find(tag)
	if f == nil || f.gate.have().Empty() {
		l.Refuse(false, "it has nothing of that play")
		return nil, nil
	}
	return f, n
}
