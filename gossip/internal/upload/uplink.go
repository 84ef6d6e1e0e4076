package upload

import (
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/meter"
)

const (
	// A sample is what was delivered in sampleTime of having bytes under way. The best of
	// the last samples is the uplink.
	sampleTime = time.Second
	samples    = 8
	// A sample has samplePackets if it can, since a lost one holds back the receipts of the next.
	samplePackets = 16
	// A peer that holds a receipt back for over longestTrip says nothing of our uplink.
	longestTrip = 1500 * time.Millisecond
	// useMemory is about how long a byte counts towards what is being sent.
	useMemory = 4 * time.Second
	// The peers of those samples may have been the slow ones, so an uplink that is not
	// used is believed to grow by as much again each doubtTime, up to mostDoubt times.
	doubtTime = 30 * time.Second
	mostDoubt = 8
	// A load is taken on when the others are within overlap of their end, so that the
	// uplink does not idle for a round trip.
	overlap = 350 * time.Millisecond
	// connectionRate is the least that one connection carries under loss, in bytes a second.
	// It takes several to fill a faster uplink.
	connectionRate = 100e3
	// sureShare of an uplink can be sent without building a queue.
	sureShare = 0.75
	// longestLoad is how long a peer that reads slowly can keep others out.
	longestLoad = 6 * time.Second
	// firstWait is how long a node that has never sent anything takes to find out.
	firstWait = 300 * time.Millisecond
)

// An uplink is what a node has found that it can send, and the live blocks that it has taken
// on. A few transfers that end soon spread a block faster than many that share the line.
type uplink struct {
	cap      float64 // the user's; 0 if there is none
	promised float64 // to children, in bytes a second

	underWay map[*Flow]*transit
	// bytes have been delivered in elapsed, which has been counted up to countedAt.
	bytes     float64
	elapsed   time.Duration
	countedAt time.Time
	rates     [samples]float64
	next      int
	used      meter.Rate

	// loads are by the flow that carries each, or for room that is kept, by itself.
	loads map[any]*load
}

// A transit is what one flow has under way, and when its last receipt came.
type transit struct {
	bytes   uint64
	movedAt time.Time
}

func newUplink(most float64) uplink {
	return uplink{cap: most, used: meter.Rate{Memory: useMemory}, underWay: map[*Flow]*transit{}, loads: map[any]*load{}}
}

// A load is what is left of a grant. It is no longer counted after until.
type load struct {
	left  float64
	until time.Time
}

func (u *uplink) count(now time.Time) {
	var busy time.Duration
	for _, t := range u.underWay {
		busy = max(busy, min(now.Sub(u.countedAt), t.movedAt.Add(longestTrip).Sub(u.countedAt)))
	}
	u.elapsed, u.countedAt = u.elapsed+busy, now
}

func (u *uplink) send(f *Flow, n int, now time.Time) {
	if u.count(now); u.underWay[f] == nil {
		u.underWay[f] = &transit{movedAt: now}
	}
	u.underWay[f].bytes += uint64(n)
}

func (u *uplink) deliver(f *Flow, n uint64, now time.Time) {
	u.count(now)
	t := u.underWay[f]
	if t.bytes, t.movedAt = t.bytes-n, now; t.bytes == 0 {
		delete(u.underWay, f)
	}
	u.used.Add(float64(n), now)
	if u.bytes += float64(n); u.elapsed >= sampleTime && u.bytes >= samplePackets*packet || u.elapsed >= 4*sampleTime {
		if u.bytes >= packet { // or it was only talk
			u.rates[u.next], u.next = u.bytes/u.elapsed.Seconds(), (u.next+1)%samples
		}
		u.bytes, u.elapsed = 0, 0
	}
	if l := u.loads[f]; l != nil {
		if l.left -= float64(n); l.left <= 0 {
			delete(u.loads, f)
		}
	}
}

func (u *uplink) drop(f *Flow, now time.Time) {
	u.count(now)
	delete(u.underWay, f)
	delete(u.loads, f)
}

// rate returns bytes a second, or 0 if nothing is known yet.
func (u *uplink) rate(now time.Time) float64 {
	found := slices.Max(u.rates[:])
	if u.bytes >= 3*packet { // a fast uplink takes long to fill a sample
		found = max(found, u.bytes/max(u.elapsed, u.elapsed/2+sampleTime/16).Seconds()*0.75)
	}
	found *= min(1+float64(now.Sub(u.countedAt))/float64(doubtTime), mostDoubt)
	if u.cap > 0 && (found == 0 || found > u.cap) {
		return u.cap
	}
	return found
}

// fits reports whether what has been promised to children fits in some rate.
func (u *uplink) fits(rate float64) bool { return u.promised <= liveShare*rate }

// spare is the rate less what children take.
func (u *uplink) spare(now time.Time) float64 {
	rate := u.rate(now)
	return max(rate-u.promised, rate/4)
}

func (u *uplink) backlog(now time.Time) (bytes float64, running int) {
	for key, l := range u.loads {
		if now.Before(l.until) {
			bytes += l.left
		} else {
			delete(u.loads, key)
		}
	}
	return bytes, len(u.loads)
}

// full returns how long it will be until another load is taken on.
func (u *uplink) full(now time.Time) time.Duration {
	backlog, running := u.backlog(now)
	switch rate := u.spare(now); {
	case float64(running) <= rate/connectionRate:
		return 0
	case rate == 0:
		return firstWait
	default:
		// With several, the first to end makes room.
		return min(max(meter.Takes(backlog, rate)-overlap, 0)/time.Duration(running), longestLoad)
	}
}

// take takes on a load that must be through within some time, or returns when to ask again. One
// bad sample can make an uplink seem thin, and a last resort that then sent nothing would never find out.
func (u *uplink) take(f *Flow, size int, within time.Duration, lastResort bool, now time.Time) (retry time.Duration) {
	if backlog, running := u.backlog(now); u.spare(now) > 0 && (running > 0 || !lastResort) {
		if needs := meter.Takes(backlog+float64(size), u.spare(now)); needs > within {
			return min(max(needs-within, overlap), longestLoad)
		}
	}
	u.loads[f] = &load{float64(size), now.Add(min(within, longestLoad))}
	return 0
}

// allowance returns that of one flow of live blocks.
func (u *uplink) allowance(now time.Time) allowance {
	rate := u.rate(now)
	if rate == 0 {
		return allowance{queue: liveQueueTarget}
	}
	return allowance{max(liveQueueTarget, meter.Takes(queuePackets*packet, rate)), sureShare * u.spare(now) / float64(max(len(u.loads), 1))}
}

// firstWindow is smaller where the usual one would be a long queue.
func (u *uplink) firstWindow(now time.Time) float64 {
	if rate := u.rate(now); rate > 0 {
		return min(max(rate*overlap.Seconds()/2, queuePackets*packet), firstWindow)
	}
	return firstWindow
}
