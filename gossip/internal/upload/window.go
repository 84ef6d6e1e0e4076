package upload

import "time"

const (
	// queueTarget is how long a transfer may make packets wait, anywhere on its path.
	queueTarget = 12 * time.Millisecond
	// Live blocks get fewer receipts, and so liveQueueTarget. On a thin uplink, where one packet
	// takes longer, they get the time of queuePackets.
	liveQueueTarget = 30 * time.Millisecond
	queuePackets    = 2
	// Receipts wait in the peer's uplink too, for up to foreignQueue.
	foreignQueue = 150 * time.Millisecond
	// packet is about what one datagram carries.
	packet      = 1230
	firstWindow = 8 << 10
	leastWindow = packet
	mostWindow  = 8 << 20
	// A delay that outlasts rebaseAfter near the least window is not of our making:
	// the route has changed. Believing that sooner would let a shared queue creep up.
	rebaseAfter = time.Minute
	// A transfer lets its path run empty every drainEvery. One that began behind
	// another's queue would otherwise take that for the idle path, and keep it full.
	drainEvery = 4 * time.Second
)

// An allowance is how long a transfer may make packets wait, and the bytes a second up to which
// a wait is not of its making.
type allowance struct {
	queue time.Duration
	rate  float64
}

// A window is how many bytes may be on their way to one peer: what the path
// delivers in its idle round trip plus queueTarget. The transport's own window
// grows until packets are lost, which in a home router is after seconds of queue.
type window struct {
	size float64
	base time.Duration // the shortest round trip; 0 before the first
	// settled is set once the path has been filled.
	settled bool
	// Every round trip has been too long since lateAt, and best is the largest
	// window that any of them would allow.
	lateAt  time.Time
	best    float64
	leastAt time.Time
	drainAt time.Time
}

// room returns how much may be sent beside what is in flight. A packet that does not
// quite fit goes too, or a small window could never grow. That counts for most in
// the smallest, which also evens out the transfers that share a queue.
func (w *window) room(now time.Time, inFlight uint64) int {
	if now.After(w.drainAt) {
		if inFlight > 0 {
			return 0
		}
		w.drainAt = now.Add(drainEvery)
	}
	if room := int(w.size) - int(inFlight); room > 0 {
		return max(min(room, int(w.size/8), Turn)/packet, 1) * packet // a remainder would have a packet of its own
	}
	return 0
}

// sample takes in a round trip, during which some bytes were delivered.
func (w *window) sample(now time.Time, trip time.Duration, delivered uint64, may allowance) {
	trip, queue := max(trip, time.Microsecond), may.queue
	if w.size > 4*leastWindow || trip <= w.base+queue {
		w.leastAt = now
	}
	if w.base == 0 || trip < w.base || now.Sub(w.leastAt) > rebaseAfter {
		w.base, w.leastAt = trip, now
	}
	allowed := w.base + queue
	if !w.settled { // a long path would otherwise take many round trips to fill
		allowed = max(allowed, w.base+w.base/3)
	}
	least := max(may.rate*min(trip, w.base+foreignQueue).Seconds(), leastWindow)
	fit := min(max(float64(delivered)*float64(allowed)/float64(trip), least), mostWindow)
	switch {
	case trip <= allowed:
		w.size, w.lateAt = max(w.size, fit), time.Time{}
	case w.lateAt.IsZero():
		w.lateAt, w.best = now, fit
	case now.Sub(w.lateAt) < allowed: // a lost packet delays a few receipts, and a queue all
		w.best = max(w.best, fit)
	default:
		w.size, w.lateAt, w.settled = max(w.best, fit), time.Time{}, true
	}
}

// spacing is how long to wait after n bytes, so that a whole window is never a burst.
func (w *window) spacing(n int) time.Duration {
	return time.Duration(0.8 * float64(w.base) * float64(n) / w.size)
}
