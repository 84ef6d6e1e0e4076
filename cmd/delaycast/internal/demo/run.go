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
	script
	console  *console.Console
	dir      string
	host     *node.Host
	match    *node.Match
	players  []*node.Player
	links    []link
	audience []*node.Spectator
	nodes    []io.Closer // in order of creation
}

// A round is one game on a stage.
type round struct {
	*stage
	number  int
	seats   []*seat
	viewers []*viewer
}

type seat struct {
	name   string
	player *node.Player
	link   *link
	game   io.Reader
	tape   *tape
}

type viewer struct {
	name   string
	seat   *seat
	stream *node.Viewer
	tape   *tape
}

// run plays the script, once, and tells what happens on the console.
func (s script) run(ctx context.Context, c *console.Console) (outcome, error) {
	st := &stage{script: s, console: c}
	defer st.close()
	if err := st.build(ctx); err != nil {
		return outcome{}, err
	}
	r, err := st.newRound(ctx, 1)
	if err != nil {
		return outcome{}, err
	}
	st.introduce()
	c.Event("started", nil, "On the left is a player's present, on the right a spectator's past.")
	defer c.Follow(frameTime, r.show)()
	return r.play(ctx)
}

func (r *round) play(ctx context.Context) (outcome, error) {
	limit := r.settings.Delay + 4*r.length + time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end in %v", limit.Round(time.Second)))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	start := func(name string, work func(context.Context) error) {
		running.Go(func() {
			if err := work(ctx); err != nil {
				fail(fmt.Errorf("%s: %w", name, err))
			}
		})
	}
	for _, seat := range r.seats {
		start(seat.name, seat.play)
	}
	for _, viewer := range r.viewers {
		start(viewer.name, viewer.watch)
	}
	if r.cutFor > 0 {
		start("the cut", r.cut)
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return outcome{}, err
	}
	return r.result(), nil
}

func (st *stage) config(name string) node.Config {
	return node.Config{Dir: filepath.Join(st.dir, name), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
}

func (st *stage) build(ctx context.Context) (err error) {
	if st.dir, err = os.MkdirTemp("", "delaycast-demo-"); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder that you may write in", err)
	}
	if st.host, err = node.NewHost(st.config("host")); err != nil {
		return err
	}
	st.nodes = append(st.nodes, st.host)
	if st.match, err = st.host.OpenMatch("demo", st.settings); err != nil {
		return err
	}
	st.links = make([]link, len(st.settings.Players))
	for i, name := range st.settings.Players {
		ticket, err := st.match.SeatTicket(name)
		if err != nil {
			return err
		}
		cfg := st.config(name)
		if i == 0 && st.cutFor > 0 {
			cfg.Machine.ListenUDP = st.links[i].listen
		}
		player, err := node.NewPlayer(ticket, cfg)
		if err != nil {
			return err
		}
		st.players, st.nodes = append(st.players, player), append(st.nodes, player)
	}
	for i := range st.spectators {
		spectator, err := node.NewSpectator(ctx, st.match.WatchTicket(), st.config(spectatorName(i)))
		if err != nil {
			return err
		}
		st.audience, st.nodes = append(st.audience, spectator), append(st.nodes, spectator)
	}
	return nil
}

func spectatorName(i int) string { return fmt.Sprintf("spectator %d", i+1) }

func (st *stage) newRound(ctx context.Context, number int) (_ *round, err error) {
	r := &round{stage: st, number: number}
	for i, game := range st.games() {
		r.seats = append(r.seats, &seat{st.settings.Players[i], st.players[i], &st.links[i], game, newTape()})
	}
	for i, spectator := range st.audience {
		v := &viewer{name: spectatorName(i), seat: r.seats[i%len(r.seats)], tape: newTape()}
		if v.stream, err = spectator.Watch(ctx, node.Pick{Seat: v.seat.name, Round: number}); err != nil {
			return nil, err
		}
		r.viewers = append(r.viewers, v)
	}
	return r, nil
}

func (st *stage) close() {
	for _, n := range slices.Backward(st.nodes) {
		_ = n.Close() // its folder is about to go
	}
	_ = os.RemoveAll(st.dir)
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
	stop := func() { _ = v.stream.Close() }
	defer stop()
	defer context.AfterFunc(ctx, stop)()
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
