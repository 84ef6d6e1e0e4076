package gossip

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// A host that is restored from an older backup has lost the end of its log, and may have
// written another in its place. Its peers still hold the first. It fetches such a branch,
// decides what of it still holds, and goes on with a snapshot above both.

// showSpread is over how long those who hold a branch spread their calls to the host.
const showSpread = 3 * time.Second

// A Branch is a log that the host has signed, and does not have.
type Branch struct {
	Facts []Fact
	// Rival says that its writer had seen what this run of the host wrote. So it is not
	// from before a restore: another copy of the host is running.
	Rival bool

	head, run uint64
}

// branching is a log's part in this. The log's lock guards it.
type branching struct {
	run      uint64
	branch   *Branch
	onBranch func()
	showing  bool
	shownAt  time.Time // when the host was last told which entry our log ends in
}

func (b *branching) ownRun() uint64 {
	for b.run == 0 {
		b.run = rand.Uint64()
	}
	return b.run
}

// OnBranch has a host's log call found whenever [Log.Branch] has something new.
func (g *Log) OnBranch(found func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.onBranch = found
}

// Branch returns what waits to be given to [Log.Append], or nil.
func (g *Log) Branch() *Branch {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.branch
}

func (g *Log) tookUp(branch *Branch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.branch == branch {
		g.branch = nil
	}
}

// lacks reports whether a log that ends in some entry is a branch. Of an entry from before
// the latest snapshot that cannot be told.
func (g *Log) lacks(head, mark uint64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	known := head <= g.head && (mark == 0 || head+uint64(len(g.entries)) <= g.head || slices.Contains(g.marks, mark))
	return !known && (g.branch == nil || head > g.branch.head)
}

// takeBranch is [Log.Restore] for a host, which leaves its own log alone.
func (g *Log) takeBranch(entries [][]byte) error {
	var theirs chain
	var run uint64
	var tookUp []uint64
	for _, signed := range entries {
		entry, err := g.verify(signed)
		if err != nil {
			return err
		}
		if follows, _ := theirs.follows(entry); follows {
			theirs.add(entry)
			run, tookUp = entry.Run, append(tookUp, entry.TookUp)
		}
	}
	if !g.lacks(theirs.head, theirs.mark()) {
		return nil
	}
	g.mu.Lock()
	g.branch = &Branch{Facts: theirs.list(), Rival: slices.Contains(tookUp, g.ownRun()), head: theirs.head, run: run}
	found := g.onBranch
	g.mu.Unlock()
	if found != nil {
		found()
	}
	return nil
}

// recheck shows our log to a host that we met at some time, unless that has just been done.
// It may have been restored since, and two branches can be equally long.
func (g *Log) recheck(conn network.Conn, met time.Time) {
	g.mu.Lock()
	due := met.Sub(g.shownAt) > answerTimeout
	g.mu.Unlock()
	if due {
		g.catchUp(conn)
	}
}

// showHost has a peer that has met an entry of another branch call the host, which learns
// from the request what it lacks.
func (g *Log) showHost() {
	m := g.match
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.showing || m.cfg.Role == Host {
		return
	}
	mark := g.mark()
	g.showing = m.tasks.TryGo(func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(showSpread)):
		}
		g.mu.Lock()
		stuck := g.mark() == mark
		g.mu.Unlock()
		if stuck {
			if conn, err := m.node.connect(ctx, m.host); err == nil {
				_, _ = g.fetch(ctx, conn) // the next entry that does not fit has it try again
			}
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.showing = false
	})
}
