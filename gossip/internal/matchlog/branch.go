package matchlog

import "sync"

// A host that is restored from an older backup has lost the end of its log, and may have
// written another in its place. Its peers still hold the first. It fetches such a branch,
// decides what of it still holds, and goes on with a snapshot above both.

// A Branch is a log that the host has signed, and does not have.
type Branch struct {
	Facts []Fact
	// Rival says that its writer had seen what this run of the host wrote. So it is not
	// from before a restore: another copy of the host is running.
	Rival bool

	head, run uint64
}

// branches is what a host has found of other logs.
type branches struct {
	run uint64 // random for each start of the host, and never 0

	mu      sync.Mutex
	waiting *Branch
	found   func()
}

func (b *branches) tookUp(branch *Branch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == branch {
		b.waiting = nil
	}
}

// OnBranch has the log call found whenever [Log.Branch] has something new.
func (g *Log) OnBranch(found func()) {
	g.branches.mu.Lock()
	defer g.branches.mu.Unlock()
	g.branches.found = found
}

// Branch returns what waits to be given to [Log.Append], or nil.
func (g *Log) Branch() *Branch {
	g.branches.mu.Lock()
	defer g.branches.mu.Unlock()
	return g.branches.waiting
}

// Lacks reports whether a log that ends in t is a branch, and longer than any that waits.
func (g *Log) Lacks(t Tip) bool {
	waiting := g.Branch()
	return !g.contains(t) && (waiting == nil || t.Head > waiting.head)
}

// KeepAsBranch is [Download.Apply] for a host, which leaves its own log alone.
func (d *Download) KeepAsBranch() {
	if !d.log.Lacks(d.Tip) {
		return
	}
	b, branch := &d.log.branches, &Branch{head: d.Tip.Head}
	var theirs table
	for _, e := range d.entries {
		theirs.apply(e.Entry)
		branch.run, branch.Rival = e.Run, branch.Rival || e.TookUp == b.run
	}
	branch.Facts = theirs.sorted()
	b.mu.Lock()
	b.waiting = branch
	found := b.found
	b.mu.Unlock()
	if found != nil {
		found()
	}
}
