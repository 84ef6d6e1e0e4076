package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/node"
)

// A stage is a script's running nodes.
type stage struct {
	Script
	console *console.Console
	dir     string
	host    *node.Host
	seats   []*seat
	viewers []*viewer
	nodes   []io.Closer // in order of creation
}

type seat struct {
	name   string
	player *node.Player
	link   link
	game   io.Reader
	tape   *tape
}

type viewer struct {
	name   string
	seat   *seat
	stream *node.Viewer
	tape   *tape
}

// Run plays the script, once, and tells what happens on the console.
func (s Script) Run(ctx context.Context, c *console.Console) (Result, error) {
	dir, err := os.MkdirTemp("", "delaycast-demo-")
	if err != nil {
		return Result{}, fmt.Errorf("%w; set TMPDIR to a folder that you may write in", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	limit := s.settings.Delay + 4*s.length + time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end in %v", limit.Round(time.Second)))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	st := &stage{Script: s, console: c, dir: dir}
	defer st.close()
	if err := st.build(ctx); err != nil {
		return Result{}, err
	}
	st.introduce()
	defer c.Follow(frameTime, st.show)()
	var running sync.WaitGroup
	start := func(name string, work func(context.Context) error) {
		running.Go(func() {
			if err := work(ctx); err != nil {
				fail(fmt.Errorf("%s: %w", name, err))
			}
		})
	}
	for _, seat := range st.seats {
		start(seat.name, seat.play)
	}
	for _, viewer := range st.viewers {
		start(viewer.name, viewer.watch)
	}
	if s.cutFor > 0 {
		start("the cut", st.cut)
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	return st.result(), nil
}

func (st *stage) config(name string) node.Config {
	return node.Config{Dir: filepath.Join(st.dir, name), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
}

func (st *stage) build(ctx context.Context) (err error) {
	if st.host, err = node.NewHost(st.config("host")); err != nil {
		return err
	}
	st.nodes = append(st.nodes, st.host)
	match, err := st.host.OpenMatch("demo", st.settings)
	if err != nil {
		return err
	}
	for i, name := range st.settings.Players {
		ticket, err := match.PlayerTicket(name)
		if err != nil {
			return err
		}
		s, cfg := &seat{name: name, game: st.games[i], tape: newTape()}, st.config(name)
		if i == 0 && st.cutFor > 0 {
			cfg.Machine.ListenUDP = s.link.listen
		}
		if s.player, err = node.NewPlayer(ticket, cfg); err != nil {
			return err
		}
		st.seats, st.nodes = append(st.seats, s), append(st.nodes, s.player)
	}
	for i := range st.spectators {
		v := &viewer{name: fmt.Sprintf("spectator %d", i+1), seat: st.seats[i%len(st.seats)], tape: newTape()}
		spectator, err := node.NewSpectator(ctx, match.WatchTicket(), st.config(v.name))
		if err != nil {
			return err
		}
		st.nodes = append(st.nodes, spectator)
		if v.stream, err = spectator.Watch(ctx, node.Pick{Seat: v.seat.name, Round: 1}); err != nil {
			return err
		}
		st.viewers, st.nodes = append(st.viewers, v), append(st.nodes, v.stream)
	}
	return nil
}

func (st *stage) close() {
	for _, n := range slices.Backward(st.nodes) {
		_ = n.Close() // its folder is about to go
	}
}

func (s *seat) play(ctx context.Context) error {
	recorder, err := s.player.Record(node.PlayConfig{})
	if err != nil {
		return err
	}
	if _, err := recorder.ReadFrom(io.TeeReader(until{ctx, s.game}, s.tape)); err != nil {
		return errors.Join(err, recorder.CloseWithError(err))
	}
	if err := recorder.Close(); err != nil {
		return err
	}
	return s.player.WaitConfirmed(ctx)
}

func (v *viewer) watch(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = v.stream.Close() })()
	_, err := io.Copy(v.tape, v.stream)
	return err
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
