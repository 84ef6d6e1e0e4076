package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/gossip/browsers"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
)

// A stage is a script's running nodes. Each is started once, with its ticket for the whole tournament.
type stage struct {
	script
	console  *console.Console
	dir      string
	host     *node.Host
	cup      *node.Tournament
	players  []*player
	audience []*node.Spectator
	nodes    []io.Closer // in order of creation
	// shown is the matches that are being played, or are on the air.
	shown atomic.Pointer[[]*match]
}

type player struct {
	*node.Player
	name string
	link link
}

// A match is one game on a stage.
type match struct {
	*stage
	*node.Match
	points  [2]int
	seats   []*seat
	viewers []*viewer
	// watching counts the viewers that have not come to its end.
	watching atomic.Int32
}

type seat struct {
	*player
	game io.Reader
	tape *tape
}

type viewer struct {
	name      string
	spectator *node.Spectator
	seat      *seat
	tape      *tape
	// stream and told are set once the spectator has been told of the match.
	stream atomic.Pointer[node.Viewer]
	told   time.Time
}

// run plays the script, once, and tells what happens on the console.
func (s script) run(ctx context.Context, c *console.Console) (outcome, error) {
	st := &stage{script: s, console: c}
	defer st.close()
	if err := st.build(ctx); err != nil {
		return outcome{}, err
	}
	st.introduce()
	if st.drawn { // a user's own file is not published
		if _, err := st.publish(web.Config{Addr: "0", PublicAddr: "127.0.0.1:0"}); err != nil {
			return outcome{}, err
		}
	}
	c.Event("started", nil, "On the left is the players' present, on the right a spectator's past.")
	defer c.Follow(frameTime, st.show)()
	return st.play(ctx, "")
}

func (st *stage) config(name string) node.Config {
	return node.Config{Dir: filepath.Join(st.dir, name), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
}

func (st *stage) build(ctx context.Context) (err error) {
	if st.dir, err = os.MkdirTemp("", "delaycast-demo-"); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder that you may write in", err)
	}
	cfg := st.config("host")
	cfg.Listen, cfg.Browsers = append(cfg.Listen, "/ip4/127.0.0.1/tcp/0"), browsers.Transports
	if st.host, err = node.NewHost(cfg); err != nil {
		return err
	}
	st.nodes = append(st.nodes, st.host)
	st.shown.Store(new([]*match))
	if st.cup, err = st.host.OpenTournament("demo", st.settings); err != nil {
		return err
	}
	for i, name := range st.settings.Players {
		ticket, err := st.cup.SeatTicket(name)
		if err != nil {
			return err
		}
		p, cfg := &player{name: name}, st.config(name)
		if i == 0 && st.cutFor > 0 {
			cfg.Machine.ListenUDP = p.link.listen
		}
		if p.Player, err = node.NewPlayer(ticket, cfg); err != nil {
			return err
		}
		st.players, st.nodes = append(st.players, p), append(st.nodes, p)
	}
	for i := range st.spectators {
		spectator, err := node.NewSpectator(ctx, st.cup.WatchTicket(), st.config(spectatorName(i)))
		if err != nil {
			return err
		}
		st.audience, st.nodes = append(st.audience, spectator), append(st.nodes, spectator)
	}
	return nil
}

// publish starts the host's pages, and tells the public one's link.
func (st *stage) publish(cfg web.Config) (*web.Server, error) {
	cfg.Dir, cfg.Status, cfg.Host, cfg.PublicTournament = st.config("host").Dir, st.host.Status, st.host, st.cup.Name()
	server, err := web.Serve(cfg)
	if err != nil {
		return nil, err
	}
	st.nodes = append(st.nodes, server)
	url := server.Process().PublicURL
	st.console.Event("public", map[string]string{"url": url}, "Open %s to be a spectator too, in your browser.", url)
	return server, nil
}

func spectatorName(i int) string { return fmt.Sprintf("spectator %d", i+1) }

func (st *stage) close() {
	for _, n := range slices.Backward(st.nodes) {
		_ = n.Close() // its folder is about to go
	}
	_ = os.RemoveAll(st.dir)
}

func (s *seat) play(ctx context.Context) error {
	recorder, err := s.Record(node.PlayConfig{})
	if err != nil {
		return err
	}
	if _, err := recorder.ReadFrom(io.TeeReader(until{ctx, s.game}, s.tape)); err != nil {
		return errors.Join(err, recorder.CloseWithError(err))
	}
	if err := recorder.Close(); err != nil {
		return err
	}
	return s.WaitConfirmed(ctx)
}

func (v *viewer) watch(ctx context.Context, match string) error {
	stream, err := v.spectator.Watch(ctx, node.Pick{Match: match, Seat: v.seat.name, Round: 1})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	v.told = time.Now()
	v.stream.Store(stream)
	_, err = io.Copy(v.tape, stream)
	return err
}

// progress is empty until the spectator has been told of the match.
func (v *viewer) progress() node.Progress {
	if stream := v.stream.Load(); stream != nil {
		return stream.Progress()
	}
	return node.Progress{}
}

// until is a reader that fails once its context has ended.
type until struct {
	ctx    context.Context
	reader io.Reader
}

func (u until) Read(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.reader.Read(p)
}
