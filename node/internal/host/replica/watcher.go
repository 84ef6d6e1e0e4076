package replica

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// releaseEventEvery is how often a key's release goes into the archive's report,
// besides the first and the last.
const releaseEventEvery = time.Minute

// A watcher acts on a copy's releases.
type watcher struct {
	copy       *Copy
	recorded   uint64
	recordedAt time.Duration
	spreading  bool
}

func newWatcher(c *Copy) *watcher {
	w := &watcher{copy: c, recordedAt: c.Uptime() - releaseEventEvery}
	for _, e := range c.History().Events {
		if set, err := blocks.UnpackSet(e.Blocks); err == nil && e.Kind == "release" {
			w.recorded = max(w.recorded, set.Max())
		}
	}
	return w
}

// LinkOut adds to the play's history.
func (w *watcher) LinkOut(link uint64) {
	c := w.copy
	known, _, _ := c.Progress()
	if now := c.Uptime(); link > w.recorded && (now-w.recordedAt >= releaseEventEvery || link == known) {
		c.Record("release", blocks.Span(link, link), c.Age(link).Age)
		w.recorded, w.recordedAt = link, now
	}
}

// Progressed wakes the match at the moments that change a round's listing, or bring a block to the vote.
func (w *watcher) Progressed() {
	c := w.copy
	if known, spread, released := c.Progress(); !w.spreading && spread > 0 || released == known {
		w.spreading = spread > 0
		c.match.Wake.Raise()
		c.news.Raise()
	} else if c.Terms.SameGame {
		c.match.WakeSoon()
	}
}
