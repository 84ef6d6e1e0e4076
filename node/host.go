package node

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/disk"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

var errClosed = errors.New("the node is closed")

// A Host is a tournament's node and its authority. It signs matches, asks players
// for what it lacks, releases keys beside them, and keeps the archives. Its methods
// are safe for concurrent use.
type Host struct {
	cfg  Config
	lock *flock.Flock
	key  ed25519.PrivateKey
	node *gossip.Node

	mu      sync.Mutex
	matches []*Match
	closed  bool
}

// NewHost starts a host, and resumes every match in its folder.
func NewHost(cfg Config) (*Host, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	h := &Host{cfg: cfg, lock: flock.New(filepath.Join(cfg.Dir, "host.lock"))}
	if locked, err := h.lock.TryLock(); err != nil {
		return nil, cfg.diskError(err)
	} else if !locked {
		return nil, fmt.Errorf("another host is running on %s: stop it, or give this one its own folder", cfg.Dir)
	}
	if err := h.start(); err != nil {
		_ = h.Close() // the first error is the one to report
		return nil, err
	}
	return h, nil
}

func (h *Host) start() error {
	path, identity := filepath.Join(h.cfg.Dir, "host.key"), &pb.HostIdentity{}
	err := disk.Load(path, identity)
	folders := disk.Folders(filepath.Join(h.cfg.Dir, "matches"), stateFile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(folders) > 0:
		return fmt.Errorf("%s is missing, and the matches beside it need it: restore it, or start afresh in another folder", path)
	case errors.Is(err, fs.ErrNotExist):
		identity.Key = make([]byte, ed25519.SeedSize)
		rand.Read(identity.Key)
	case err != nil:
		return err
	case len(identity.Key) != ed25519.SeedSize:
		return fmt.Errorf("%s holds no key: restore it from a backup", path)
	}
	h.key = ed25519.NewKeyFromSeed(identity.Key)

	// Tickets name ports, so "any free port" means the same one after a restart.
	cfg, known := h.cfg, len(identity.Bound) > 0 && slices.Equal(identity.Asked, h.cfg.Listen)
	if known && len(cfg.Listen) > 0 {
		cfg.Listen = identity.Bound
	}
	if h.node, err = cfg.newNode(h.key, hostPort); err != nil {
		return err
	}
	for _, folder := range folders {
		if _, err := h.resume(folder.Name); err != nil {
			h.cfg.Logger.Warn("A match cannot be resumed.", "error", err)
		}
	}
	if err := h.node.Listen(); err != nil {
		return err
	}
	if !known {
		identity.Asked, identity.Bound = h.cfg.Listen, h.node.Listening()
		if err := disk.Save(path, identity); err != nil {
			return h.cfg.diskError(err)
		}
	}
	for _, m := range h.matches {
		if err := m.writeTickets(); err != nil {
			return err
		}
	}
	return nil
}

// OpenMatch creates a match, or returns the one of that name if it has the given
// settings. Its tickets are in its folder when OpenMatch returns.
func (h *Host) OpenMatch(name string, s Settings) (*Match, error) {
	if err := s.Check(name); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errClosed
	}
	m, err := h.findOrCreate(name, s)
	if err != nil {
		return nil, err
	}
	if found := m.Settings().differences(s); len(found) > 0 {
		return nil, invalid("the match %q exists with %s: resume it with its own settings, or give the new match another name",
			m.Name(), strings.Join(found, " and "))
	}
	return m, m.writeTickets()
}

func (h *Host) findOrCreate(name string, s Settings) (*Match, error) {
	for _, m := range h.matches {
		if names.Same(m.Name(), name) {
			return m, nil
		}
	}
	// A state that could not be resumed is tried again, never overwritten.
	folder := names.File(name)
	path := filepath.Join(h.cfg.Dir, "matches", folder, stateFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		state, err := newMatchState(name, s)
		if err != nil {
			return nil, err
		}
		if err := disk.Save(path, state); err != nil {
			return nil, h.cfg.diskError(err)
		}
	}
	return h.resume(folder)
}

func (h *Host) resume(folder string) (*Match, error) {
	m, err := loadMatch(h, filepath.Join(h.cfg.Dir, "matches", folder))
	if err == nil {
		h.matches = append(h.matches, m)
	}
	return m, err
}

// Matches returns the host's matches.
func (h *Host) Matches() []*Match {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.matches)
}

// Status returns the present of every play, which spectators must not see.
func (h *Host) Status() Status {
	status := Status{Role: "host", Addrs: h.node.Addrs(), Matches: []MatchStatus{}, Traffic: h.node.Stats()}
	for _, m := range h.Matches() {
		status.Matches = append(status.Matches, m.status())
	}
	return status
}

// Close stops the host. Its matches go on when a host is next started on the folder.
func (h *Host) Close() error {
	h.mu.Lock()
	matches, again := h.matches, h.closed
	h.closed = true
	h.mu.Unlock()
	if again {
		return nil
	}
	var errs []error
	for _, m := range matches {
		errs = append(errs, m.stop())
	}
	if h.node != nil {
		errs = append(errs, h.node.Close())
	}
	return errors.Join(append(errs, h.lock.Unlock())...)
}
