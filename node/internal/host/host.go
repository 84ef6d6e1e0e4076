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
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

const (
	matchesFolder = "matches"
	// lostFolder holds what is left of matches whose state was lost.
	lostFolder = "lost"
)

// A Host is node.Host.
type Host struct {
	cfg      config.Config
	identity *config.Identity
	node     *gossip.Node
	tasks    *task.Group
	// run tells this start of the host from any other, which was at the uptime startedAt.
	run       uint64
	startedAt time.Duration
	twin      twinWatch
	closing   sync.Once
	resumed   atomic.Bool // every match has been

	// admin is the turn to create, delete or back up matches, which can take minutes of disk work.
	admin  task.Turn
	graves pb.Graves // it belongs to whoever has that turn

	mu      sync.Mutex
	matches []*Match
	byName  map[string]*Match
	awake   map[[16]byte]*session
}

// New starts a host, and resumes every match in its folder.
func New(cfg config.Config) (*Host, error) {
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	folders := disk.Folders(filepath.Join(cfg.Dir, matchesFolder), store.File)
	id, err := config.OpenIdentity(cfg, "host", "host", len(folders) == 0)
	if err != nil {
		return nil, err
	}
	h := &Host{
		cfg: cfg, identity: id, tasks: task.NewGroup(context.Background()), run: rand.Uint64() | 1, startedAt: cfg.Machine.Uptime(),
		admin: task.NewTurn(), byName: map[string]*Match{}, awake: map[[16]byte]*session{},
	}
	if err := h.start(folders); err != nil {
		_ = h.Close() // the first error is the one to report
		return nil, err
	}
	return h, nil
}

func (h *Host) start(folders []disk.Folder) (err error) {
	if h.node, err = h.identity.NewNode(gossip.Host, config.HostPort); err != nil {
		return err
	}
	h.sweepDeleted()
	h.restoreGraves()
	for _, folder := range folders {
		if _, err := h.resume(folder.Name); err != nil {
			h.cfg.Logger.Warn("A match cannot be resumed.", "error", err)
		}
	}
	h.resumed.Store(true)
	if err := h.identity.Listen(h.node); err != nil {
		return err
	}
	h.rememberAddrs()
	addrs := h.node.Addrs()
	h.tasks.Go(h.lookForTwins)
	h.tasks.Go(func(ctx context.Context) { h.followAddrs(ctx, addrs) })
	return h.writeTickets(addrs)
}

// OpenMatch creates a match, or returns the one of that name if it has the given settings.
func (h *Host) OpenMatch(name string, s ticket.Settings) (*Match, error) {
	if err := cmp.Or(s.Check(name), assets.Check(s.Assets)); err != nil {
		return nil, err
	}
	defer h.admin.Take()()
	if h.tasks.Context().Err() != nil {
		return nil, fault.ErrClosed
	}
	unaired := h.unaired()
	m := h.find(name)
	if m == nil {
		var err error
		if m, err = h.create(name, s, unaired); err != nil {
			return nil, err
		}
	}
	if found := m.Settings().Differences(s, m.firstSettings()); len(found) > 0 {
		return nil, fault.Invalid("the match %q exists with %s: resume it with its own settings, or give the new match another name",
			m.Name(), strings.Join(found, " and "))
	}
	if len(s.Assets) > 0 {
		if err := m.use(func(running *session) error { return running.openAssets(s.Assets) }); err != nil {
			return nil, err
		}
	}
	if s.Public && !m.Public() {
		if err := m.use(func(running *session) error { return running.makePublic(unaired) }); err != nil {
			return nil, err
		}
	}
	return m, m.writeTickets(h.node.Addrs())
}

func (h *Host) create(name string, s ticket.Settings, unaired []*pb.Recorded) (*Match, error) {
	folder := names.File(name)
	dir := filepath.Join(h.cfg.Dir, matchesFolder, folder)
	// A state that could not be resumed is tried again, never overwritten.
	if _, err := os.Stat(filepath.Join(dir, store.File)); !errors.Is(err, fs.ErrNotExist) {
		return h.resume(folder)
	}
	terms, err := ticket.NewTerms(name, s)
	if err != nil {
		return nil, err
	}
	state := &pb.MatchState{Terms: terms.Encode(), Secret: ticket.NewSecret(), Public: s.Public, Awaits: unaired}
	for i, name := range slices.Concat(s.Players, s.Casters) {
		state.Seats = append(state.Seats, &pb.Seat{Name: name, Key: ticket.NewSecret(), Caster: i >= len(s.Players)})
	}
	if err = h.rescue(dir); err == nil {
		err = store.Create(dir, state)
	}
	if err != nil {
		return nil, h.cfg.DiskError(err)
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
	to, err := disk.MoveAside(dir, filepath.Join(h.cfg.Dir, lostFolder, filepath.Base(dir)), "")
	if err == nil {
		h.cfg.Logger.Warn("An earlier match of this name has lost its state, so this is a new one, with new tickets. What was left of the old one is kept.", "folder", to)
	}
	return err
}

func (h *Host) resume(folder string) (*Match, error) {
	m, err := openMatch(h, filepath.Join(h.cfg.Dir, matchesFolder, folder))
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	key := names.Fold(m.Name())
	h.matches, h.byName[key] = append(h.matches, m), cmp.Or(h.byName[key], m)
	return m, nil
}

func (h *Host) find(name string) *Match {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byName[names.Fold(name)]
}

// Match returns the match of that name, in any letter case.
func (h *Host) Match(name string) (*Match, error) {
	if m := h.find(name); m != nil {
		return m, nil
	}
	var known []string
	for _, m := range h.Matches() {
		known = append(known, m.Name())
	}
	if len(known) == 0 {
		return nil, fault.Invalid("there is no match %q, nor any other: create it first", name)
	}
	return nil, fault.Invalid("there is no match %q: choose one of %s", name, names.Some(known, ", "))
}

// Matches returns the host's matches, in a list that must not be changed.
func (h *Host) Matches() []*Match {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.matches
}

// CloseMatch lets no new round start.
func (h *Host) CloseMatch(name string) error {
	m, err := h.Match(name)
	if err != nil || m.Closed() {
		return err
	}
	return m.use(func(s *session) error { return s.seats.Close() })
}

// Status returns the present of every play, which spectators must not see.
func (h *Host) Status() status.Node {
	all := status.Node{Role: "host", Addrs: h.node.Addrs(), Matches: []status.Match{}, Traffic: h.node.Stats()}
	for _, m := range h.Matches() {
		all.Matches = append(all.Matches, m.Status())
	}
	return all
}

// Close stops the host.
func (h *Host) Close() (err error) {
	h.closing.Do(func() { err = h.stop() })
	return err
}

func (h *Host) stop() error {
	h.tasks.Cancel()
	for _, s := range h.sessions() {
		s.Tasks.Cancel() // whoever has the turn may be copying assets
	}
	defer h.admin.Take()()
	h.tasks.Wait()
	var errs []error
	// The network goes first: a caller that found its match gone would take it for deleted.
	if h.node != nil {
		errs = append(errs, h.node.Close())
	}
	for _, m := range h.Matches() {
		errs = append(errs, m.stop(nil))
	}
	return errors.Join(append(errs, h.identity.Close())...)
}
