package stage

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// MatchName is the name of a stage's match.
const MatchName = "match"

// HostLink returns the link of a rented server.
func HostLink() world.Link { return world.Link{Up: 1e9, Down: 1e9} }

// A Stage is one match on a simulated network.
type Stage struct {
	*world.World
	// Server is the host's site. Host and Match change when the host is restarted.
	Server   *Site
	Host     *node.Host
	Match    *node.Match
	Settings node.Settings
	// Ticket is the watch ticket. It and the seats' are kept, since they are also
	// used while the host is dead.
	Ticket node.Ticket
	Keys   Keys

	log   slog.Handler
	dir   string
	sites []*Site
	seats map[string]node.Ticket
}

// New starts a host with one match. State goes under dir, and what the nodes log
// goes to log, if that is not nil.
func New(dir string, w *world.World, s node.Settings, log slog.Handler) (*Stage, error) {
	st := &Stage{World: w, Settings: s, log: log, dir: dir}
	st.Server = st.NewSite("host", HostLink())
	st.Server.Config.Listen = []string{st.Server.Addr(7347)}
	return st, st.StartHost()
}

// StartHost starts the host, or starts it again after its site was killed.
func (st *Stage) StartHost() error {
	host, err := node.NewHost(st.Server.Config)
	if err != nil {
		return err
	}
	st.Server.Own(host.Close)
	st.Host = host
	if st.Match, err = host.OpenMatch(MatchName, st.Settings); err != nil {
		return err
	}
	st.Settings = st.Match.Settings()
	st.TakeTickets()
	return nil
}

// TakeTickets replaces the stage's tickets with the host's present ones.
func (st *Stage) TakeTickets() {
	st.Ticket, st.seats = st.Match.WatchTicket(), map[string]node.Ticket{}
	for _, t := range st.Match.Tickets() {
		st.seats[t.Seat()] = t
	}
}

// Archive returns the path of a round's archive.
func (st *Stage) Archive(seat string, round int) string {
	if seat == "" {
		seat = "round" // of a same-game match
	}
	return filepath.Join(st.Match.Dir(), "archive", fmt.Sprintf("%s-%d.dcast", seat, round))
}

// Close stops every node, then the network.
func (st *Stage) Close() error {
	errs := make([]error, len(st.sites))
	var stopping sync.WaitGroup
	for i, site := range st.sites {
		stopping.Go(func() { errs[i] = site.Stop() })
	}
	stopping.Wait()
	st.World.Close()
	return errors.Join(errs...)
}

// A Site is a machine with a state folder, and the nodes that run on it.
type Site struct {
	*world.Machine
	Name   string
	Config node.Config
	// Ticket, if it is set, is used in place of the stage's.
	Ticket *node.Ticket

	stage *Stage
	mu    sync.Mutex
	stops []func() error
	said  []string
	dying bool
}

// NewSite adds a machine.
func (st *Stage) NewSite(name string, link world.Link) *Site {
	m := st.NewMachine(link)
	s := &Site{Machine: m, Name: name, stage: st, Config: node.Config{
		Dir: filepath.Join(st.dir, fmt.Sprint(len(st.sites), "-", name)), Listen: []string{m.Addr(0)},
		Machine: node.Machine{ListenUDP: m.ListenUDP, Uptime: m.Uptime, Now: m.Now},
	}}
	s.Config.Logger = slog.New(&listener{site: s})
	st.sites = append(st.sites, s)
	return s
}

// Own has stop called when the site is stopped or killed.
func (s *Site) Own(stop func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, stop)
}

// Stop closes the site's nodes in good order.
func (s *Site) Stop() error {
	s.mu.Lock()
	stops := s.stops
	s.stops = nil
	s.mu.Unlock()
	var errs []error
	for _, stop := range slices.Backward(stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}

// Kill ends the site's nodes as a crash would: nothing more reaches the network,
// and the folder is left as it is at this instant. Only one goroutine may call it.
func (s *Site) Kill() error {
	synctest.Wait()
	s.Unplug()
	dir, frozen := s.Config.Dir, s.Config.Dir+".frozen"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(frozen, os.DirFS(dir)); err != nil {
		return err
	}
	s.setDying(true)
	_ = s.Stop() // what the dying nodes do is thrown away
	s.setDying(false)
	return errors.Join(os.RemoveAll(dir), os.Rename(frozen, dir))
}

func (s *Site) setDying(dying bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dying = dying
}

// Said returns what the site's nodes have told their user, a line each.
func (s *Site) Said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.said, "\n")
}

// NewRogue starts a misbehaving spectator on the site, with its own ticket or the match's watch ticket.
func (s *Site) NewRogue(cfg rogue.Config) (*rogue.Rogue, error) {
	cfg.Ticket = s.ticket(s.stage.Ticket).String()
	r, err := rogue.New(s.Machine, cfg)
	if err == nil {
		s.Own(r.Close)
	}
	return r, err
}

// Delay returns the delay of the site's own ticket, or usual if it has none.
func (s *Site) Delay(usual time.Duration) time.Duration {
	if s.Ticket != nil {
		return s.Ticket.Delay()
	}
	return usual
}

func (s *Site) ticket(usual node.Ticket) node.Ticket {
	if s.Ticket != nil {
		return *s.Ticket
	}
	return usual
}

// NewPlayer starts a seat's node on the site.
func (s *Site) NewPlayer(seat string) (*node.Player, error) {
	p, err := node.NewPlayer(s.ticket(s.stage.seats[seat]), s.Config)
	if err == nil {
		s.Own(p.Close)
	}
	return p, err
}
