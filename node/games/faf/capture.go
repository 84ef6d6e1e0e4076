package faf

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

const (
	dialPatience = 15 * time.Second
	// drainPatience is how long the replay server has for the rest of a stream that has ended.
	drainPatience = 5 * time.Second
)

// Spectators are told why a play stopped, so these hold no address.
var (
	errStopped = errors.New("the recorder was stopped during the game")
	errBroken  = errors.New("the connection to the game broke")
)

// Capture takes the streams of games that were started with /savereplay and
// cfg.Listen. If cfg.Server is set, that replay server gets every byte too.
func (Game) Capture(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	if cfg.Listen == "" {
		return games.Refuse("Forged Alliance has no file to follow and no server to join: have each player's game send its replay to an address to listen on")
	}
	listener, err := listen(cfg.Listen)
	if err != nil {
		return err
	}
	if cfg.Server == cfg.Listen || cfg.Server == listener.Addr().String() {
		_ = listener.Close()
		return games.Refuse("the stream would be forwarded to %s, where it came in: name the real replay server", cfg.Server)
	}
	cfg.Logger.Info("Start the game from FAF's client through delaycast wrap, or with /savereplay gpgnet://" + listener.Addr().String() + "/NUMBER/NAME.SCFAreplay and its number.")
	accept(ctx, listener, cfg.Logger, func(game net.Conn) { capture(ctx, game, cfg, seat) })
	return nil
}

// capture sets no deadline, since a game connects from its lobby and is silent there.
func capture(ctx context.Context, game net.Conn, cfg games.CaptureConfig, seat games.Seat) {
	var readers sync.WaitGroup
	defer readers.Wait()
	live, hungUp := context.WithCancel(ctx)
	defer hungUp()
	recorded, forwarded := newQueue(), newQueue()
	readers.Go(func() {
		defer recorded.end(io.EOF)
		if isGame := record(recorded, seat, cfg.Logger); !isGame && cfg.Server == "" {
			_ = game.Close()
		}
	})
	readers.Go(func() {
		defer forwarded.end(io.EOF)
		if cfg.Server == "" {
			return
		}
		if err := forward(live, forwarded, cfg.Server); err != nil && ctx.Err() == nil {
			cfg.Logger.Warn("The replay server does not get this game; the recording goes on.", "error", err)
		}
	})
	for buf := make([]byte, 32<<10); ; {
		n, err := game.Read(buf)
		forwarded.put(buf[:n])
		recorded.put(buf[:n])
		switch {
		case err == nil:
			continue
		case ctx.Err() != nil:
			err = errStopped
		case err != io.EOF:
			err = errBroken
		}
		forwarded.end(io.EOF)
		recorded.end(err)
		return
	}
}

// forward copies stream to the server, and gives up drainPatience after live ends.
func forward(live context.Context, stream io.Reader, addr string) error {
	ctx, release := afterDraining(live)
	defer release()
	server, err := (&net.Dialer{Timeout: dialPatience}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_, err = io.Copy(server, stream)
	return err
}

// afterDraining returns a context that ends drainPatience after live.
func afterDraining(live context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(live, func() {
		task.Sleep(ctx, drainPatience)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// record makes a play of one connection's stream, and says whether a game wrote it.
func record(stream io.Reader, seat games.Seat, logger *slog.Logger) (isGame bool) {
	var rec *recording
	source := bufio.NewReader(readFunc(func(p []byte) (int, error) {
		if rec != nil {
			if rec.flush(); rec.err != nil {
				return 0, rec.err
			}
		}
		return stream.Read(p)
	}))
	scanner := fafstream.NewScanner(source)
	var head []byte
	id, err := readGreeting(source, writerSide)
	if err == nil {
		_, err = source.Peek(1)
	}
	if err == nil {
		head, err = scanner.Head()
	}
	if err != nil {
		if err != io.EOF && err != errStopped && err != errBroken {
			logger.Warn("A connection sent no Forged Alliance replay, so it is not recorded.", "error", err)
		}
		return false
	}
	meta := metadata{Map: scanner.Map(), Began: float64(time.Now().Unix())}
	meta.ID, _ = strconv.ParseUint(id, 10, 64) // the greeting has been checked
	if rec, err = startRecording(seat, node.PlayConfig{GameID: []byte(id), Details: meta.details()}, head, stallTime); err != nil {
		logger.Error("Game "+id+" cannot be recorded; it is not disturbed.", "error", err)
		return true
	}
	logger.Info("Game " + id + " has started.")
	for err == nil {
		var command fafstream.Command
		if command, err = scanner.Next(); err == nil {
			rec.add(command)
		}
	}
	switch short, err := rec.finish(err); {
	case err != nil:
		logger.Error("The recording of game "+id+" has failed; the game is not disturbed.", "error", err)
	case short != nil:
		logger.Warn("The recording of game "+id+" stops before the game's end.", "reason", short)
	default:
		logger.Info("Game " + id + " is over.")
	}
	return true
}
