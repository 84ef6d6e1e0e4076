package gossip

import (
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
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

// A ledger is a node's counters and its memory of offenders.
type ledger struct {
	mu     sync.Mutex
	stats  Stats
	banned map[peer.ID]time.Time
}

// Stats returns the node's counters.
func (n *Node) Stats() Stats {
	n.ledger.mu.Lock()
	defer n.ledger.mu.Unlock()
	stats := n.ledger.stats
	stats.Offences = slices.Clone(stats.Offences)
	return stats
}

func (l *ledger) count(update func(*Stats)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	update(&l.stats)
}

// punish counts an offence in counter, which is a field of n.ledger.stats, and
// disconnects and bans the offender.
func (n *Node) punish(id peer.ID, counter *uint64, reason error) {
	l := &n.ledger
	l.mu.Lock()
	*counter++
	kept := l.stats.Offences[max(len(l.stats.Offences)+1-maxMalformedLog, 0):]
	l.stats.Offences = append(kept, Offence{n.now(), id.String(), reason.Error()})
	if l.banned == nil {
		l.banned = map[peer.ID]time.Time{}
	}
	for other := range l.banned {
		if len(l.banned) < maxBanned {
			break
		}
		delete(l.banned, other)
	}
	l.banned[id] = time.Now().Add(banTime)
	l.mu.Unlock()
	_ = n.host.Network().ClosePeer(id) // it may have gone already
}

func (l *ledger) isBanned(id peer.ID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.banned[id])
}
