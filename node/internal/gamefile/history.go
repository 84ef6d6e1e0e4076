package gamefile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
)

// maxAired games are remembered from one run to the next.
const maxAired = 4096

// A History is what one seat of one match has recorded from one file or folder. It outlives
// the journals, so that a recorder which is started again airs no game twice. Its file has
// a line of JSON for each [Entry].
type History struct {
	// Started is when the last run began.
	Started time.Time
	// Updates is set once a game has gone on after changing its header.
	Updates bool

	path   string
	games  []*Recorded // oldest first
	sums   map[uint64]bool
	lastAt map[string]*Recorded // by path
	// appendable is set while the file is known to hold all of this, in whole lines.
	appendable bool
}

// An Entry is one change to a [History]. Its zero fields change nothing.
type Entry struct {
	Started time.Time `json:"started,omitzero"`
	Updates bool      `json:"updates,omitempty"`
	Game    *Recorded `json:"game,omitempty"`
}

// Recorded is a game whose play has ended.
type Recorded struct {
	Size int64  `json:"size"`
	Sum  uint64 `json:"sum"`
	Body uint64 `json:"body,omitempty"`
	// Path is its file, and Wrote when that last changed.
	Path  string    `json:"path"`
	Wrote time.Time `json:"wrote"`
	// Kind is its file's extension in a folder, and Habit what was then known of that kind.
	Kind  string `json:"kind,omitempty"`
	Habit habit  `json:"habit,omitempty"`
}

// Recorded returns what a history keeps of a print.
func (p Print) Recorded() Recorded { return Recorded{Size: p.Size, Sum: p.Sum, Body: p.body} }

// LoadHistory returns as much of a history as can be read.
func LoadHistory(path string) *History {
	h := &History{path: path, sums: map[uint64]bool{}, lastAt: map[string]*Recorded{}}
	data, _ := os.ReadFile(path) // there may be none yet
	for line := range bytes.Lines(data) {
		if entry := (Entry{}); json.Unmarshal(line, &entry) == nil {
			h.apply(entry)
		}
	}
	return h
}

func (h *History) apply(entry Entry) {
	if h.Updates = h.Updates || entry.Updates; !entry.Started.IsZero() {
		h.Started = entry.Started
	}
	if entry.Game != nil {
		h.games, h.sums[entry.Game.Sum] = append(h.games, entry.Game), true
		h.lastAt[entry.Game.Path] = entry.Game
	}
}

// Has reports whether a game has been recorded.
func (h *History) Has(p Print) bool { return h.sums[p.Sum] }

// StartOf returns the last game that was recorded from a file, if that has gone on from it.
// Other files do not count: a game that ended after its header is the start of every other.
func (h *History) StartOf(file *os.File) *Recorded {
	game := h.lastAt[file.Name()]
	if info, err := file.Stat(); err != nil || game == nil || game.Size <= 0 || game.Size >= info.Size() {
		return nil
	}
	if start, err := PrintOf(file, game.Size); err != nil || start.Sum != game.Sum && (game.Body == 0 || start.body != game.Body) {
		return nil
	}
	return game
}

// Add returns once an entry is on the disk. The first of a run writes the file anew, and the rest append.
func (h *History) Add(entry Entry) (err error) {
	if h.apply(entry); h.appendable {
		var file *os.File
		if file, err = os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
			err = errors.Join(json.NewEncoder(file).Encode(entry), file.Sync(), file.Close())
		}
	} else {
		err = disk.Write(h.path, 0o600, h.writeAll)
	}
	h.appendable = err == nil
	return err
}

func (h *History) writeAll(w io.Writer) error {
	buffer := bufio.NewWriter(w)
	lines := json.NewEncoder(buffer)
	err := lines.Encode(Entry{Started: h.Started, Updates: h.Updates})
	for _, game := range h.games[max(len(h.games)-maxAired, 0):] {
		if err == nil {
			err = lines.Encode(Entry{Game: game})
		}
	}
	return cmp.Or(err, buffer.Flush())
}
