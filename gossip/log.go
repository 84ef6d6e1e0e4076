package gossip

import (
	"context"
	"crypto/ed25519"

	"github.com/delaycast/delaycast/gossip/internal/logsync"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
)

// A Log is the host's signed, numbered list of facts. Its methods are safe for concurrent
// use. The caller must not change the values that they return.
type Log struct {
	log    *matchlog.Log
	syncer *logsync.Syncer
}

// Value returns what holds under one key, or nil, and a channel that is closed when the log
// changes. It costs the same however many facts there are.
func (g *Log) Value(key string) ([]byte, <-chan struct{}) { return g.log.Value(key) }

// Head returns the number of the last entry.
func (g *Log) Head() uint64 { return g.log.Head() }

// Changes returns, in the order of their last change, the facts that have changed since a
// cursor, of which 0 is the first. One that has been removed has only its key. It also returns
// the cursor for the next call, and a channel that is closed once that call would return more.
func (g *Log) Changes(cursor uint64) ([]Fact, uint64, <-chan struct{}) { return g.log.Changes(cursor) }

// Append signs an entry with the host's key, has save put it on disk,
// and only then tells the peers: an entry that a crash could take back would be
// numbered twice. Unless branch is nil, the entry is a snapshot that those who hold the
// branch accept too. Calls must not overlap.
func (g *Log) Append(key ed25519.PrivateKey, branch *Branch, facts []Fact, save func(Entry) error) error {
	signed, err := g.log.Append(key, branch, facts, save)
	if err == nil {
		g.syncer.Publish(signed)
	}
	return err
}

// Restore loads the entries that [Log.Append] had saved, from the last snapshot on.
func (g *Log) Restore(entries [][]byte) error { return g.log.Restore(entries) }

// Sync fetches the log from a relay or the host, or failing those from a node on the
// local network. An error is the host's.
func (g *Log) Sync(ctx context.Context) error { return g.syncer.Sync(ctx) }

// OnBranch has a host's log call found whenever [Log.Branch] has something new.
func (g *Log) OnBranch(found func()) { g.log.OnBranch(found) }

// Branch returns what waits to be given to [Log.Append], or nil.
func (g *Log) Branch() *Branch { return g.log.Branch() }
