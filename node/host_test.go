package node

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func loopbackConfig(t *testing.T) Config {
	return Config{Dir: t.TempDir(), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
}

func startHost(t *testing.T, cfg Config) *Host {
	t.Helper()
	h, err := NewHost(cfg)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, h.Close()) })
	return h
}

func TestNamesCannotEscapeTheFolder(t *testing.T) {
	cfg := loopbackConfig(t)
	root := cfg.Dir
	cfg.Dir = filepath.Join(root, "a", "b", "c", "state")
	names := []string{"..", ".", "../../../out", `..\..\out`, "/", "a/../../b", "NUL", "%2E%2E", "[AB]c 火"}
	h := startHost(t, cfg)
	want := map[string]bool{filepath.Join(cfg.Dir, "host.key"): true, filepath.Join(cfg.Dir, "host.lock"): true}
	for _, name := range names {
		m, err := h.OpenMatch(name, Settings{Players: []string{name}})
		testkit.Check(t, err)
		ticket, err := m.SeatTicket(name)
		testkit.Check(t, err)
		path := m.TicketFile(ticket)
		text, err := os.ReadFile(path)
		testkit.Check(t, err)
		got, err := ParseTicket(string(text))
		if err != nil || got.Match() != name || got.Seat() != name ||
			filepath.Dir(m.Dir()) != filepath.Join(cfg.Dir, "matches") || filepath.Dir(path) != filepath.Join(m.Dir(), "players") {
			t.Errorf("%q: the ticket of %q in %q is at %s, %v", name, got.Seat(), got.Match(), path, err)
		}
		want[path], want[m.TicketFile(m.WatchTicket())], want[filepath.Join(m.Dir(), "state")] = true, true, true
		want[m.TicketFile(m.RelayTicket())] = true
	}
	testkit.Check(t, h.Close())
	testkit.Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !want[path] {
			t.Errorf("there is a stray file %s", path)
		}
		return err
	}))
	if resumed := startHost(t, cfg).Matches(); len(resumed) != len(names) {
		t.Errorf("%d of %d matches are resumed", len(resumed), len(names))
	}
}

func TestResumedMatch(t *testing.T) {
	cfg, settings := loopbackConfig(t), Settings{Players: []string{"ann", "bob"}, Delay: time.Minute}
	h := startHost(t, cfg)
	before, err := h.OpenMatch("Final", settings)
	testkit.Check(t, err)
	ticket, err := before.SeatTicket("ann")
	testkit.Check(t, err)
	testkit.Check(t, h.Close())

	h = startHost(t, cfg)
	for want, asked := range map[string]Settings{
		"delay 1m, not 2m":                         {Delay: 2 * time.Minute},
		"lead 30s, not 5s":                         {Lead: 5 * time.Second},
		"players ann,bob, not ann,eve":             {Players: []string{"ann", "eve"}},
		"interval 1s, not 2s and grace 2m, not 1h": {Interval: 2 * time.Second, Grace: time.Hour},
	} {
		_, err := h.OpenMatch("Final", asked)
		testkit.WantError(t, err, ErrInvalid, `"Final"`, want)
	}
	for _, asked := range []Settings{{}, settings, {Players: []string{"bob", "ann"}}} {
		m, err := h.OpenMatch("FINAL", asked)
		testkit.Check(t, err)
		if got, err := m.SeatTicket("ANN"); err != nil || got.String() != ticket.String() {
			t.Errorf("with %+v the ticket changes: %v", asked, err)
		}
		_, err = m.SeatTicket("eve")
		testkit.WantError(t, err, ErrInvalid, `"eve"`, "ann, bob")
	}
}

func TestHostNeverOverwritesWhatItCannotRead(t *testing.T) {
	cfg, settings := loopbackConfig(t), Settings{Players: []string{"ann"}}
	h := startHost(t, cfg)
	m, err := h.OpenMatch("final", settings)
	testkit.Check(t, err)
	testkit.Check(t, h.Close())
	path := filepath.Join(m.Dir(), "state")
	testkit.Check(t, os.WriteFile(path, []byte("damaged"), 0o600))
	h = startHost(t, cfg)
	_, err = h.OpenMatch("final", settings)
	testkit.WantError(t, err, nil, path, "restore it")
	if got, err := os.ReadFile(path); string(got) != "damaged" {
		t.Errorf("the state is now %q, %v", got, err)
	}
	testkit.Check(t, h.Close())
	testkit.Check(t, os.Remove(filepath.Join(cfg.Dir, "host.key")))
	_, err = NewHost(cfg)
	testkit.WantError(t, err, nil, "host.key is missing")
}

func TestSecondHostOnAFolder(t *testing.T) {
	cfg := loopbackConfig(t)
	startHost(t, cfg)
	_, err := NewHost(cfg)
	testkit.WantError(t, err, nil, "another host is running on "+cfg.Dir)
}

func TestPortInUse(t *testing.T) {
	for _, listen := range []string{"/ip4/127.0.0.1/udp/0/quic-v1", "/ip4/127.0.0.1/tcp/0"} {
		first := startHost(t, Config{Dir: t.TempDir(), Listen: []string{listen}})
		cfg := Config{Dir: t.TempDir(), Listen: first.Status().Addrs}
		_, err := NewHost(cfg)
		testkit.WantError(t, err, nil, "cannot listen on "+cfg.Listen[0], "stop whatever uses that port")
		cfg.Listen = []string{listen}
		startHost(t, cfg) // the failed host has let go of its folder
	}
}

func TestBadConfig(t *testing.T) {
	cfg := loopbackConfig(t)
	_, err := NewHost(Config{Dir: cfg.Dir, Listen: []string{"127.0.0.1:7347"}})
	testkit.WantError(t, err, ErrInvalid, `"127.0.0.1:7347" is not an address`, "/quic-v1")
	_, err = NewHost(Config{Dir: cfg.Dir, Listen: cfg.Listen, MaxUpload: -1})
	testkit.WantError(t, err, ErrInvalid, "negative")
	file := filepath.Join(cfg.Dir, "file")
	testkit.Check(t, os.WriteFile(file, nil, 0o600))
	_, err = NewHost(Config{Dir: file, Listen: cfg.Listen})
	testkit.WantError(t, err, nil, "cannot write in "+file)
}

func TestTicketOfTheWrongKind(t *testing.T) {
	cfg := loopbackConfig(t)
	_, err := NewPlayer(Ticket{tickettest.Ticket(WatchTicket)}, cfg)
	testkit.WantError(t, err, ErrInvalid, "watch ticket, which cannot record", "for a player ticket")
	_, err = NewSpectator(t.Context(), Ticket{tickettest.Ticket(PlayerTicket)}, cfg)
	testkit.WantError(t, err, ErrInvalid, "player ticket, which cannot watch", "for a watch ticket")
	_, err = NewPlayer(Ticket{}, cfg)
	testkit.WantError(t, err, ErrInvalid, "there is no ticket")
}

// Each field of the face's Config must reach the roles.
func TestConfigIsHandedOnWhole(t *testing.T) {
	cfg := Config{"dir", []string{"a"}, []string{"b"}, 1, true, true, make([]FrontTicket, 1), struct{ gossip.Browsers }{},
		time.Second, slog.Default(), Machine{Now: time.Now}}
	for field, value := range reflect.ValueOf(cfg.internal()).Fields() {
		if value.IsZero() {
			t.Errorf("%s is lost", field.Name)
		}
	}
}
