package matchlog

// A Download gathers a peer's entries page by page, so that they can be taken in at once.
// It holds only what the host has signed: one snapshot at most, and what follows it.
type Download struct {
	// Tip is where the next page starts.
	Tip Tip
	// Forked says that an entry was of another branch.
	Forked bool

	log     *Log
	entries []verified
}

// Download starts to gather what follows the log.
func (g *Log) Download() *Download { return &Download{log: g, Tip: g.Tip()} }

// DownloadBranch starts to gather a peer's whole log.
func (g *Log) DownloadBranch() *Download { return &Download{log: g} }

// Add verifies a page, and reports whether it moved the download on.
func (d *Download) Add(page [][]byte) (moved bool, err error) {
	for _, encoded := range page {
		e, err := d.log.verify(encoded)
		if err != nil {
			return moved, err
		}
		switch d.Tip.meet(e) {
		case Forked:
			d.Forked = true
		case Applied:
			if e.Snapshot {
				d.entries = nil
			}
			d.entries, d.Tip, moved = append(d.entries, e), e.tip, true
		}
	}
	return moved, nil
}

// Apply adds what has come to the log, and reports whether that began with a snapshot.
func (d *Download) Apply() (snapshot bool) {
	d.log.apply(d.entries...)
	return len(d.entries) > 0 && d.entries[0].Snapshot
}
