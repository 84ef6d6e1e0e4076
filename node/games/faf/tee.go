package faf

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

const (
	// redialEvery is how often a recorder that is not running is looked for.
	redialEvery = 2 * time.Second
	// acceptEvery is how often a tee asks whether the game has exited.
	acceptEvery = 100 * time.Millisecond
)

// Tee takes the command with which FAF's client starts a game, and returns one whose replay goes
// both to the client and to the recorder at an address. Any other command comes back as it is.
// Call finish when the game has exited: it returns once both have what there is, or in some seconds.
func Tee(command []string, recorder string, logger *slog.Logger) (_ []string, finish func()) {
	at := slices.IndexFunc(command, func(arg string) bool { return strings.EqualFold(arg, "/savereplay") }) + 1
	if at == 0 || at == len(command) {
		return command, func() {}
	}
	client, err := url.Parse(command[at])
	if err != nil || client.Scheme != "gpgnet" || client.Port() == "" {
		return command, func() {}
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		logger.Warn("This game is not recorded.", "error", err)
		return command, func() {}
	}
	command = slices.Clone(command)
	command[at] = strings.Replace(command[at], client.Host, listener.Addr().String(), 1)
	t := &tee{client: client.Host, recorder: recorder, logger: logger}
	running, exited := context.WithCancel(context.Background())
	t.tasks.Go(func() { t.accept(running, listener) })
	return command, func() {
		exited()
		t.tasks.Wait()
	}
}

type tee struct {
	client, recorder string
	logger           *slog.Logger
	tasks            sync.WaitGroup
}

// accept looks once more after the game has exited, since its connection may still be waiting.
func (t *tee) accept(running context.Context, listener *net.TCPListener) {
	defer func() { _ = listener.Close() }()
	for taken := 0; taken < maxConnections; {
		last := running.Err() != nil
		_ = listener.SetDeadline(time.Now().Add(acceptEvery))
		if game, err := listener.Accept(); err == nil {
			taken++
			t.tasks.Go(func() { t.split(running, game) })
		} else if last {
			return
		} else if !os.IsTimeout(err) {
			task.Sleep(running, acceptEvery)
		}
	}
}

// split never makes the game wait, nor one reader for the other.
func (t *tee) split(running context.Context, game net.Conn) {
	defer func() { _ = game.Close() }()
	patient, release := afterDraining(running)
	defer release()
	defer context.AfterFunc(patient, func() { _ = game.Close() })()
	var readers sync.WaitGroup
	defer readers.Wait()
	forwarded, kept := newQueue(), newShowing()
	readers.Go(func() {
		defer forwarded.end(io.EOF)
		if err := forward(running, forwarded, t.client); err != nil {
			t.logger.Warn("FAF's client does not get this game's replay.", "error", err)
		}
	})
	readers.Go(func() { t.feed(patient, kept) })
	var full error
	for buf, err := make([]byte, 32<<10), error(nil); err == nil; {
		var n int
		n, err = game.Read(buf)
		if forwarded.put(buf[:n]); full == nil {
			_, full = kept.Write(buf[:n])
		}
	}
	forwarded.end(io.EOF)
	kept.update(func(now *state) { now.ended = true })
}

// feed gives the stream from its start to a recorder that is started late, or again. One that
// comes when the game is over was started for the next.
func (t *tee) feed(ctx context.Context, stream *showing) {
	dialer := net.Dialer{Timeout: dialPatience}
	for first := true; ; first = false {
		recorder, err := dialer.DialContext(ctx, "tcp", t.recorder)
		switch {
		case err != nil && first:
			t.logger.Warn("No recorder answers. Start delaycast record before the game ends, and it gets all of it.", "error", err)
		case err != nil:
		case !first && isOver(stream):
			_ = recorder.Close()
			return
		case stream.sendTo(ctx, recorder):
			return
		}
		waiting, stop := context.WithTimeout(ctx, redialEvery)
		_, ended := stream.await(waiting, func(now state) bool { return now.ended })
		if stop(); ended || ctx.Err() != nil {
			return
		}
	}
}

func isOver(stream *showing) bool {
	now, _ := stream.await(context.Background(), func(state) bool { return true })
	_, replay, _ := bytes.Cut(now.data, []byte{0}) // after the greeting
	game, _ := fafstream.Summarize(replay)         // it may stop inside a command
	return game.Over
}
