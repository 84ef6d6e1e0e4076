package ledger

import (
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"
)

const (
	banTime     = 10 * time.Minute
	maxBanned   = 4096
	maxOffences = 64
)

// Stats counts what a node has moved and what it has dropped.
type Stats struct {
	// Neighbours is how many the node has now, over all its swarms.
	Neighbours int `json:"neighbours"`

	BlocksReceived uint64 `json:"blocks_received"`
	BlocksSent     uint64 `json:"blocks_sent"`
	BytesReceived  uint64 `json:"bytes_received"`
	BytesSent      uint64 `json:"bytes_sent"`
	// DuplicateBlocks were asked for, but had come another way by then.
	DuplicateBlocks uint64 `json:"duplicate_blocks"`
	// DuplicateKeys were known already. Keys are flooded, so some always are.
	DuplicateKeys uint64 `json:"duplicate_keys"`
	ParentChanges uint64 `json:"parent_changes"`
	LogFetches    uint64 `json:"log_fetches"`
	// A snapshot of the match log is fetched by a newcomer, or from beyond the log's horizon.
	SnapshotsFetched uint64 `json:"snapshots_fetched"`
	SnapshotsServed  uint64 `json:"snapshots_served"`
	// Refused counts requests turned away for want of room or of a ticket.
	Refused uint64 `json:"refused"`
	// TopicDrops counts messages of chat or the log that found a queue full or a peer over its budget.
	TopicDrops uint64 `json:"topic_drops"`

	// ForgedBlocks were not signed for the play that they were sent as.
	ForgedBlocks uint64 `json:"forged_blocks"`
	ForgedKeys   uint64 `json:"forged_keys"`
	// ReplayedBlocks were genuine, but repeated or never asked for.
	ReplayedBlocks uint64 `json:"replayed_blocks"`
	Oversized      uint64 `json:"oversized"`
	Malformed      uint64 `json:"malformed"`
	Floods         uint64 `json:"floods"`
	// Offences holds the latest of the messages counted in this group, oldest first.
	Offences []Offence `json:"offences,omitempty"`
}

// An Offence is a message for which a peer was disconnected.
type Offence struct {
	Time   time.Time `json:"time"`
	Peer   string    `json:"peer"`
	Reason string    `json:"reason"`
}

// A Kind is a way of breaking the protocol, which has its counter in [Stats].
type Kind int

// The kinds.
const (
	ForgedBlock Kind = iota
	ForgedKey
	ReplayedBlock
	Oversized
	Malformed
	Flood
)

func (s *Stats) counter(k Kind) *uint64 {
	return [...]*uint64{
		ForgedBlock: &s.ForgedBlocks, ForgedKey: &s.ForgedKeys, ReplayedBlock: &s.ReplayedBlocks,
		Oversized: &s.Oversized, Malformed: &s.Malformed, Flood: &s.Floods,
	}[k]
}

// A Ledger is safe for concurrent use.
type Ledger struct {
	now        func() time.Time
	disconnect func(peer.ID)
	banned     *lru.Cache[peer.ID, time.Time] // until when

	mu    sync.Mutex
	stats Stats
}

// New returns a ledger that dates offences by now, and hands offenders to disconnect.
func New(now func() time.Time, disconnect func(peer.ID)) *Ledger {
	banned, _ := lru.New[peer.ID, time.Time](maxBanned) // the size is positive
	return &Ledger{now: now, disconnect: disconnect, banned: banned}
}

// Stats returns the counters.
func (l *Ledger) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := l.stats
	stats.Offences = slices.Clone(stats.Offences)
	return stats
}

// Count changes the counters.
func (l *Ledger) Count(update func(*Stats)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	update(&l.stats)
}

// Punish counts an offence, and bans and disconnects the offender, which may wait.
func (l *Ledger) Punish(id peer.ID, kind Kind, reason error) {
	l.banned.Add(id, time.Now().Add(banTime))
	l.Count(func(s *Stats) {
		*s.counter(kind)++
		s.Offences = append(s.Offences[max(len(s.Offences)+1-maxOffences, 0):], Offence{l.now(), id.String(), reason.Error()})
	})
	l.disconnect(id)
}

// Banned reports whether a peer has been punished lately.
func (l *Ledger) Banned(id peer.ID) bool {
	until, _ := l.banned.Peek(id)
	return time.Now().Before(until)
}
