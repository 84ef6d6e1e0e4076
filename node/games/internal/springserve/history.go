package springserve

import (
	"fmt"
	"slices"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

const (
	// maxHistory is some 10 hours of a 16-player game.
	maxHistory = 256 << 20
	// maxChecked is every 60th frame of 24 hours, several times over.
	maxChecked = 1 << 18
	// maxAnswers bounds the differing answers kept for one question.
	maxAnswers = 16
)

// A history is a round so far. An engine can only start at the beginning, so all is kept.
type history struct {
	springmsg.Decoder
	version  springmsg.Version
	gameData []byte // nil until the round has begun
	stream   []byte
	// sums are the checksums that the players' engines gave for some frames, and winners
	// the results that they gave.
	sums    map[int][]uint32
	winners []string
	ended   bool
}

func newHistory() *history {
	h := &history{sums: map[int][]uint32{}}
	h.OnSetup = func(version springmsg.Version, setup springmsg.Setup) (err error) {
		h.version = version
		h.gameData, err = setup.ForViewer()
		return err
	}
	h.OnMessage = h.keep
	return h
}

func (h *history) keep(m []byte) error {
	if len(h.stream)+len(m) > maxHistory {
		return fmt.Errorf("the game passes the limit of %d MiB", maxHistory>>20)
	}
	h.stream = append(h.stream, m...)
	switch m[0] {
	case springmsg.SyncResponse:
		if frame, sum := springmsg.Checksum(m); frame < int(h.Frames) && len(h.sums) < maxChecked {
			h.sums[frame] = including(h.sums[frame], sum)
		}
	case springmsg.GameOver:
		h.winners = including(h.winners, string(m[3:]))
	}
	return nil
}

func including[T comparable](answers []T, answer T) []T {
	if len(answers) == maxAnswers || slices.Contains(answers, answer) {
		return answers
	}
	return append(answers, answer)
}
