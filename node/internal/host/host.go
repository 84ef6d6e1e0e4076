package host

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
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
	// stocking names the new match whose assets are being copied in.
	stocking atomic.Pointer[string]

	archiving, walking task.Turn

	matches, tournaments *register

	mu    sync.Mutex
	awake map[[16]byte]*session
}

// New starts a host, and resumes every match in its folder.
func New(cfg config.Config) (*Host, error) {
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	matches, tournaments := newRegister("match", "matches"), newRegister("tournament", "tournaments")
	var folders []string // a tournament comes before its matches
	for _, r := range []*register{tournaments, matches} {
		for _, folder := range disk.Folders(filepath.Join(cfg.Dir, r.folder), store.File) {
			folders = append(folders, filepath.Join(cfg.Dir, r.folder, folder.Name))
		}
	}
	id, err := config.OpenIdentity(cfg, "host", "host", len(folders) == 0)
	if err != nil {
		return nil, err
	}
	h := &Host{
		cfg: cfg, identity: id, tasks: task.NewGroup(context.Background()), run: rand.Uint64() | 1, startedAt: cfg.Machine.Uptime(),
		admin: task.NewTurn(), matches: matches, tournaments: tournaments, awake: map[[16]byte]*session{},
		archiving: task.NewTurns(archives.AtOnce), walking: task.NewTurns(max(runtime.GOMAXPROCS(0)/2, 1)),
	}
	if err := h.start(folders); err != nil {
		_ = h.Close() // the first error is the one to report
		return nil, err
	}
	return h, nil
}

func (h *Host) start(folders []string) (err error) {
	if h.node, err = h.identity.NewNode(gossip.Host, config.HostPort); err != nil {
		return err
	}
	h.sweepDeleted()
	h.restoreGraves()
	for _, folder := range folders {
		if _, err := h.resume(folder, false); err != nil {
			h.cfg.Logger.Warn("A match cannot be resumed.", "error", err)
		}
	}
	for _, t := range h.tournaments.all() {
		h.recoverMatches(t)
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

// Match returns the match of that name, in any letter case.
func (h *Host) Match(name string) (*Match, error) { return h.matches.get(name, h.tournaments) }

// Matches returns the host's matches, in a list that must not be changed.
func (h *Host) Matches() []*Match { return h.matches.all() }

// Tournament is [Host.Match] for a tournament.
func (h *Host) Tournament(name string) (*Match, error) { return h.tournaments.get(name, h.matches) }

// Tournaments is [Host.Matches] for tournaments.
func (h *Host) Tournaments() []*Match { return h.tournaments.all() }

// all returns the matches, and then the tournaments.
func (h *Host) all() []*Match { return slices.Concat(h.Matches(), h.Tournaments()) }

func (h *Host) registerOf(m *Match) *register {
	if m.terms.IsTournament() {
		return h.tournaments
	}
	return h.matches
}

// Status returns the present of every play, which spectators must not see.
func (h *Host) Status() status.Node {
	all := status.Node{Role: "host", Addrs: h.node.Addrs(), Matches: []status.Match{}, Traffic: h.node.Stats()}
	for _, m := range h.Matches() {
		all.Matches = append(all.Matches, m.Status())
	}
	for _, t := range h.Tournaments() {
		all.Tournaments = append(all.Tournaments, t.Status())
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
	for _, m := range h.all() {
		errs = append(errs, m.stop(nil))
	}
	return errors.Join(append(errs, h.identity.Close())...)
}

// AcceptPage is node.Host.AcceptPage.
func (h *Host) AcceptPage(conn net.Conn, from netip.Addr) bool { return h.node.AcceptPage(conn, from) }
