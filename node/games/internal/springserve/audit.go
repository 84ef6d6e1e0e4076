package springserve

import (
	"fmt"
	"slices"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

// settleFrames is how long the players have to answer for a frame. Judging by the first
// answer would blame the viewer when that came from a player who was out of sync.
const settleFrames = 5 * springmsg.FramesPerSecond

// An audit compares what a viewer's engine computes with what the players' did. The
// engine does not: it shows a wrong game without a word.
type audit struct {
	// next is the frame after the last that the engine has simulated.
	next int
	// pending are its checksums of the last frames, until they can be judged.
	pending  []answer
	winners  []byte
	finished bool
	compared int
}

type answer struct {
	frame int
	sum   uint32
}

// hear takes a message from the viewer's engine.
func (a *audit) hear(m []byte, h *history) {
	switch m[0] {
	case springmsg.SyncResponse:
		if frame, sum := springmsg.Checksum(m); frame >= a.next && frame < int(h.Frames) {
			a.next, a.pending = frame+1, append(a.pending, answer{frame, sum})
		}
	case springmsg.GameOver:
		a.winners, a.finished = slices.Clone(m[3:]), true
	}
}

// judge returns the first desync in what can be judged: in everything, if this is the last time.
func (a *audit) judge(h *history, last bool) (err error) {
	for len(a.pending) > 0 && (last || a.pending[0].frame+settleFrames < int(h.Frames)) {
		own := a.pending[0]
		a.pending = a.pending[1:]
		theirs := h.sums[own.frame]
		if len(theirs) == 0 {
			continue
		}
		if a.compared++; err == nil && !slices.Contains(theirs, own.sum) {
			err = fmt.Errorf("desync by frame %d: this engine's checksum is %08x and the players' %08x, so it shows a different game",
				own.frame, own.sum, theirs[0])
		}
	}
	if err == nil && last && a.finished && len(h.winners) > 0 && !slices.Contains(h.winners, string(a.winners)) {
		err = fmt.Errorf("desync by frame %d: this engine's winners are %v and the players' %v",
			a.next-1, a.winners, []byte(h.winners[0]))
	}
	return err
}
