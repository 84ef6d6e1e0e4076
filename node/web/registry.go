package web

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node"
)

// A node has two files in DIR/run: its card, and a lock that it holds while it
// lives. The system drops the lock however the process ends, which tells a stale
// card from a live one even when the process id or the port has been used again.
const (
	cardSuffix  = ".json"
	draftSuffix = ".draft"
	lockSuffix  = ".lock"
	cardVersion = 1
	// startUp is how long a free lock without a card may be a node's that is
	// about to take it.
	startUp = time.Minute
)

// A card says how to reach a node.
type card struct {
	Version int       `json:"version"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	Addr    string    `json:"addr"`
	Secret  string    `json:"secret"`

	Role      string `json:"role"`
	Autohost  bool   `json:"autohost,omitempty"`
	URL       string `json:"url,omitempty"`
	PublicURL string `json:"public_url,omitempty"`
}

func (c card) process() Process {
	return Process{PID: c.PID, Started: c.Started, URL: c.URL, PublicURL: c.PublicURL, card: c}
}

// An entry is one node's files.
type entry struct {
	stem string // their path without a suffix
	lock *flock.Flock
}

func newEntry(stem string) *entry {
	return &entry{stem, flock.New(stem+lockSuffix, flock.SetPermissions(0o600))}
}

func stateFolder(dir string) (string, error) {
	if dir == "" {
		return node.DefaultDir()
	}
	return dir, nil
}

func runFolder(dir string) string { return filepath.Join(dir, "run") }

// register takes a lock and then publishes the card, whole.
func register(folder string, c card) (*entry, error) {
	text, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	// Sweeping here too keeps the folder small for a user who never asks.
	if _, err := sweep(folder); err != nil {
		return nil, err
	}
	e := newEntry(filepath.Join(folder, rand.Text()))
	if err = e.lock.Lock(); err == nil {
		err = disk.WriteVia(e.stem+draftSuffix, e.stem+cardSuffix, 0o600, func(f *os.File) error { return disk.Bytes(text)(f) })
	}
	if err != nil {
		_ = e.remove()
		return nil, err
	}
	return e, nil
}

// remove takes the lock file last, so that a sweep finds what a crash here leaves.
func (e *entry) remove() error {
	return errors.Join(discard(e.stem+cardSuffix), discard(e.stem+draftSuffix), e.lock.Unlock(), discard(e.stem+lockSuffix))
}

func discard(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// sweep removes the files of nodes that have died, and returns the paths at which
// the others have, or are about to have, their cards.
func sweep(folder string) ([]string, error) {
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var live []string
	for _, file := range files {
		name, isLock := strings.CutSuffix(file.Name(), lockSuffix)
		if !isLock {
			continue
		}
		e := newEntry(filepath.Join(folder, name))
		// Shared, so that two sweeps do not take each other for the node.
		free, err := e.lock.TryRLock()
		switch {
		case err != nil || !free:
			live = append(live, e.stem+cardSuffix)
		case e.starting(file):
			_ = e.lock.Unlock()
		default:
			_ = e.remove() // the next sweep tries again
		}
	}
	return live, nil
}

func (e *entry) starting(lock fs.DirEntry) bool {
	if _, err := os.Stat(e.stem + cardSuffix); err == nil {
		return false
	}
	info, err := lock.Info()
	return err == nil && time.Since(info.ModTime()).Abs() < startUp
}

func readCard(path string) (card, error) {
	var c card
	text, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("%s is damaged: restart the node", path)
	}
	if c.Version != cardVersion {
		return c, fmt.Errorf("it speaks version %d and this program version %d: ask with the delaycast that it runs", c.Version, cardVersion)
	}
	return c, nil
}
