package session

import (
	"sync"
	"sync/atomic"
	"time"
)

// Common is what a node's channels share, in all its matches. It is safe for concurrent use.
type Common struct {
	// Strangers is held by the channel that is dialling some. The others then call on the same peers.
	Strangers Floor
	// LivePlays counts those whose keys are coming in.
	LivePlays atomic.Int32
}

// A Floor is held by one of a node's channels at a time. It is safe for concurrent use.
type Floor struct {
	mu     sync.Mutex
	holder any
	until  time.Time
}

// Take gives who the floor until some time, unless another has it.
func (f *Floor) Take(who any, now, until time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holder != who && now.Before(f.until) {
		return false
	}
	if f.holder = who; until.After(f.until) {
		f.until = until
	}
	return true
}
