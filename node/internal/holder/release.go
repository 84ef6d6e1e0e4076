package holder

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// lookEvery is the longest that a holder trusts a timer, which knows nothing of a suspend.
const lookEvery = time.Second

// A Watcher hears of releases, in the goroutine that makes them.
type Watcher interface {
	// LinkOut follows each new link, before [Holder.Progress] shows it.
	LinkOut(n uint64)
	// Progressed follows each change in that, or in what the gate shows.
	Progressed()
}

// Release starts to let out blocks and links as they come due in a match, until tasks is stopped.
// It may be called once. The watcher may be nil.
func (h *Holder) Release(tasks *task.Group, match ticket.Terms, feed *gossip.Feed, w Watcher) {
	var shown, link uint64
	h.proved.Start(tasks.Context(), tasks, func(time.Time) time.Duration {
		spread, visible, released, wait := h.due(match)
		if visible == shown && released == link {
			return wait
		}
		if next, _ := h.Chain.Link(released); !h.Void.Load() {
			if feed.Release(spread, next); released != link && w != nil {
				w.LinkOut(released)
			}
		}
		shown, link = visible, released
		h.mu.Lock()
		h.spread, h.released = spread, released
		h.mu.Unlock()
		if h.Moved.Raise(); w != nil {
			w.Progressed()
		}
		return wait
	})
}

// due returns what may be out now, how many blocks of the spread are stored, and how soon to ask
// again. No link goes above the highest block stored, since spectators could not check it.
func (h *Holder) due(match ticket.Terms) (spread, visible, released uint64, wait time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, have, delay, gate := h.now(), h.Store.Have(), match.Delay, match.Delay-match.Lead
	spread, released = h.schedule.Aged(gate, now), min(h.schedule.Aged(delay, now), have.Max())
	visible = have.Intersect(blocks.Span(1, spread)).Len()
	if h.harmless = 0; visible == spread { // or else any block may be the one that is missing
		h.harmless = gate - lookEvery
	}
	wait = lookEvery
	for _, age := range []time.Duration{gate, delay} {
		if next, ok := h.schedule.Next(age, now); ok && !h.paused {
			wait = min(wait, next)
		}
	}
	h.schedule.Forget(delay, now)
	return spread, visible, released, max(wait, time.Millisecond)
}
