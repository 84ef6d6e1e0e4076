package gamefile

import (
	"encoding/json"
	"os"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
)

// maxAired games are remembered.
const maxAired = 4096

// A History is what one seat of one match has recorded from one file or folder. It outlives
// the journals, so that a recorder which is started again airs no game twice.
type History struct {
	// Started is when the last run began.
	Started time.Time `json:"started"`
	// Aired has the [Print.Sum] of each game that ended whole, oldest first.
	Aired []uint64 `json:"aired"`
	// Updates is set once a game has gone on after changing its header.
	Updates bool `json:"updates,omitempty"`
}

// LoadHistory returns an empty history if there is none that can be read.
func LoadHistory(path string) History {
	var h History
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &h) != nil {
		return History{}
	}
	return h
}

// Save replaces the history at path.
func (h History) Save(path string) error {
	h.Aired = h.Aired[max(len(h.Aired)-maxAired, 0):]
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return disk.WriteSecret(path, data)
}
