package feed

import (
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/keys"
)

// linkReach is how far above our highest block a link may be and still be hashed
// down to that block. One further ahead waits for the blocks.
const linkReach = 1024

// checkLinks verifies the links that neighbours have offered, as far as we hold
// signed blocks. The hashing is done outside the lock, at the offerer's expense.
func (r *receiver) checkLinks() {
	for {
		p, link, limit := r.nextLink()
		if p == nil {
			return
		}
		if err := r.chain.Extend(link, limit); err != nil {
			r.feed.session.Ledger.Punish(p.ID, ledger.ForgedKey, err)
		} else {
			r.takeLink(p, r.chain.Top(), time.Now())
		}
	}
}

func (r *receiver) nextLink() (*partner, keys.Link, uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	top := r.feed.gate.have().Max()
	for p, o := range r.offers {
		limit := min(o.link.Number, top)
		if limit > max(r.link, o.checked) && o.link.Number-limit <= linkReach && p.hashes.AllowN(time.Now(), int(o.link.Number-r.link)) {
			o.checked = limit
			return p, o.link, limit
		}
	}
	return nil, keys.Link{}, 0
}

func (r *receiver) takeLink(from *partner, link keys.Link, now time.Time) {
	f := r.feed
	r.mu.Lock()
	defer r.mu.Unlock()
	if !f.news.setLink(link, now) {
		return
	}
	due := now.Add(f.play.Interval)
	if due.Before(r.keyDue) { // the feed may be asleep until then
		f.wake.Ring()
	}
	r.link, r.linkAt, r.keyDue = link.Number, now, due
	r.witness = choice.Witness[*partner]{}
	if len(r.lanes) == 0 { // where blocks are scarce, they alone count
		from.Credit(now)
	}
	f.changed.Raise()
	f.news.notifyAll()
}
