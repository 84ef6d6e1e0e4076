package chathost

import (
	"sort"
	"sync"

	"github.com/delaycast/delaycast/node/internal/chatroom"
)

// keptLines are those of a few minutes of the busiest chat, and of hours of most.
const keptLines = 2000

// A Line is a message that the moderator can read later.
type Line struct {
	// Number rises with each line. It starts from the clock, so it also rises across a restart.
	Number uint64
	chatroom.Message
}

// A history is kept in memory only.
type history struct {
	mu    sync.Mutex
	lines []Line
}

// keep runs until messages is closed.
func (h *history) keep(messages <-chan chatroom.Message) {
	for m := range messages {
		if !m.Typing {
			number := max(h.latest()+1, uint64(max(m.Time.UnixMilli(), 0)))
			h.mu.Lock()
			h.lines = append(h.lines[max(len(h.lines)+1-keptLines, 0):], Line{number, m})
			h.mu.Unlock()
		}
	}
}

func (h *history) latest() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.lines) == 0 {
		return 0
	}
	return h.lines[len(h.lines)-1].Number
}

// History returns the lines of both channels with numbers above after, oldest first.
func (c *Chat) History(after uint64) []Line {
	h := &c.history
	h.mu.Lock()
	defer h.mu.Unlock()
	first := sort.Search(len(h.lines), func(i int) bool { return h.lines[i].Number > after })
	return append([]Line{}, h.lines[first:]...)
}
