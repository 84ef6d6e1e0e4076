package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// lostFolder holds what is left of matches whose state was lost.
const lostFolder = "lost"

// A Host is a tournament's node and its authority. It signs matches, asks players
// for what it lacks, releases keys beside them, and keeps the archives. Its methods
// are safe for concurrent use.
type Host struct {
	cfg config.Config
	*config.Identity
	node  *gossip.Node
	tasks *task.Group
	// run tells this start of the host from any other.
	run  uint64
	twin twinWatch

	// admin is held while a match is created or deleted, which can take minutes of
	// disk work. mu is not, so that the host's status stays quick.
	admin   sync.Mutex
	graves  pb.Graves // guarded by admin
	mu      sync.Mutex
	matches []*Match
	closed  bool
}

// New starts a host, and resumes every match in its folder.
func New(cfg config.Config) (*Host, error) {
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	folders := disk.Folders(filepath.Join(cfg.Dir, "matches"), stateFile)
	id, err := config.OpenIdentity(cfg, "host", "host", len(folders) == 0)
	if err != nil {
		return nil, err
	}
	h := &Host{cfg: cfg, Identity: id, tasks: task.NewGroup(context.Background()), run: rand.Uint64() | 1}
	if err := h.start(folders); err != nil {
		_ = h.Close() // the first error is the one to report
		return nil, err
	}
	return h, nil
}

func (h *Host) start(folders []disk.Folder) (err error) {
	if h.node, err = h.NewNode(gossip.Host, config.HostPort); err != nil {
		return err
	}
	h.sweepDeleted()
	h.restoreGraves()
	for _, folder := range folders {
		if _, err := h.resume(folder.Name); err != nil {
			h.cfg.Logger.Warn("A match cannot be resumed.", "error", err)
		}
	}
	if err := h.Listen(h.node); err != nil {
		return err
	}
	h.rememberAddrs()
	h.tasks.Go(h.lookForTwins)
	for _, m := range h.matches {
		if err := m.writeTickets(); err != nil {
			return err
		}
	}
	return nil
}

// OpenMatch creates a match, or returns the one of that name if it has the given
// settings. Its tickets are in its folder when OpenMatch returns.
func (h *Host) OpenMatch(name string, s ticket.Settings) (*Match, error) {
	if err := cmp.Or(s.Check(name), assets.Check(s.Assets)); err != nil {
		return nil, err
	}
	h.admin.Lock()
	defer h.admin.Unlock()
	unaired := h.unaired()
	m, err := h.findOrCreate(name, s, unaired)
	if err != nil {
		return nil, err
	}
	if found := m.Settings().Differences(s, m.settingsWith(func(seat *pb.Seat) bool { return !seat.Added })); len(found) > 0 {
		return nil, fault.Invalid("the match %q exists with %s: resume it with its own settings, or give the new match another name",
			m.Name(), strings.Join(found, " and "))
	}
	if err := m.openAssets(s); err != nil {
		return nil, err
	}
	if s.Public {
		if err := m.makePublic(unaired); err != nil {
			return nil, err
		}
	}
	return m, m.writeTickets()
}

func (h *Host) findOrCreate(name string, s ticket.Settings, unaired []*pb.Recorded) (*Match, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, fault.ErrClosed
	}
	if m, err := h.find(name); err == nil {
		return m, nil
	}
	// A state that could not be resumed is tried again, never overwritten.
	folder := names.File(name)
	path := filepath.Join(h.cfg.Dir, "matches", folder, stateFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		state, err := newMatchState(name, s)
		if err != nil {
			return nil, err
		}
		if err := h.rescue(filepath.Dir(path)); err != nil {
			return nil, h.cfg.DiskError(err)
		}
		state.Awaits = unaired
		if err := statefile.Save(path, state); err != nil {
			return nil, h.cfg.DiskError(err)
		}
	}
	return h.resume(folder)
}

// rescue moves aside what is left of a match whose state is lost, so that a new match of
// its name overwrites no archive and hands out no stale ticket.
func (h *Host) rescue(dir string) error {
	left, _ := os.ReadDir(dir) // it is usually not there
	if !slices.ContainsFunc(left, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }) {
		return nil
	}
	to, err := moveAside(dir, filepath.Join(h.cfg.Dir, lostFolder, filepath.Base(dir)), "")
	if err == nil {
		h.cfg.Logger.Warn("An earlier match of this name has lost its state, so this is a new one, with new tickets. What was left of the old one is kept.", "folder", to)
	}
	return err
}

func (h *Host) resume(folder string) (*Match, error) {
	m, err := loadMatch(h, filepath.Join(h.cfg.Dir, "matches", folder))
	if err == nil {
		h.matches = append(h.matches, m)
	}
	return m, err
}

// Match returns the match of that name, in any letter case.
func (h *Host) Match(name string) (*Match, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.find(name)
}

func (h *Host) find(name string) (*Match, error) {
	var known []string
	for _, m := range h.matches {
		if names.Same(m.Name(), name) {
			return m, nil
		}
		known = append(known, m.Name())
	}
	if len(known) == 0 {
		return nil, fault.Invalid("there is no match %q, nor any other: create it first", name)
	}
	return nil, fault.Invalid("there is no match %q: choose one of %s", name, names.Some(known, ", "))
}

// Matches returns the host's matches.
func (h *Host) Matches() []*Match {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.matches)
}

// Status returns the present of every play, which spectators must not see.
func (h *Host) Status() status.Node {
	status := status.Node{Role: "host", Addrs: h.node.Addrs(), Matches: []status.Match{}, Traffic: h.node.Stats()}
	for _, m := range h.Matches() {
		status.Matches = append(status.Matches, m.Status())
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
	h.tasks.Stop()
	var errs []error
	// The network goes first: a caller that found its match gone would take it for deleted.
	if h.node != nil {
		errs = append(errs, h.node.Close())
	}
	for _, m := range matches {
		errs = append(errs, m.stop())
	}
	return errors.Join(append(errs, h.Identity.Close())...)
}
