package lab

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
)

var loadedMatches = flag.Int("matches", 64, "how many matches load the host")

// The host is the real command, on loopback and in real time. Its baseline is the same host with
// one match, and each further match should cost no more than a fraction of that.
func TestHostWithManyMatches(t *testing.T) {
	harness.Measurement(t)
	binary := buildCommand(t)
	defer debug.SetGCPercent(debug.SetGCPercent(100)) // a thousand players take gigabytes, and their collector the host's core
	const measured = 30 * time.Second
	for name, same := range map[string]bool{"a play for each seat": false, "same game": true} {
		t.Run(name, func(t *testing.T) {
			l := &lab{t: t, binary: binary}
			oneShare, onePeak := l.hostLoad(1, same, measured)
			share, peak := l.hostLoad(*loadedMatches, same, measured)
			t.Logf("%d matches of 16 seats take %.0f%% of a core and at most %.0f MiB: %.1f and %.1f times what one takes, %.1f%% and %.0f MiB",
				*loadedMatches, share, peak, share/oneShare, peak/onePeak, oneShare, onePeak)
			if further := float64(*loadedMatches - 1); share > (1+further/2)*oneShare || peak > (1+further/6)*onePeak {
				t.Error("a further match costs over half the first one's time, or a sixth of its memory")
			}
		})
	}
}

// The load's matches. Games start at any moment, so their blocks come evenly.
const (
	loadSeats, loadRate = 16, 2300
	loadDelay           = 10 * time.Second
	loadWarmUp          = loadDelay + 2*time.Second
	opensEvery          = 67 * time.Millisecond
)

var onLoopback = []string{"/ip4/127.0.0.1/udp/0/quic-v1"}

// hostLoad has every seat record, and one spectator in each match watch every seat. With the shield
// on, the host sends that spectator every block, and the players have little enough to do that all
// of them fit in this process. It measures a time in which keys are coming out.
func (l *lab) hostLoad(matches int, sameGame bool, measured time.Duration) (share, peak float64) {
	settings := node.Settings{Delay: loadDelay, SameGame: sameGame, Shield: true}
	for i := range loadSeats {
		settings.Players = append(settings.Players, fmt.Sprint("seat", i))
	}
	host, tickets := l.startLoadedHost(matches, settings)
	defer func() {
		l.must(host.Process.Signal(os.Interrupt))
		l.must(host.Wait())
	}()
	// Players and spectators have disks of their own, so here their folders are in memory.
	elsewhere, err := os.MkdirTemp("/dev/shm", "delaycast-")
	l.must(err)
	seconds := int((loadWarmUp + measured) / time.Second)
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Duration(matches*loadSeats)*opensEvery+loadWarmUp+measured+time.Minute)
	c := &crowd{lab: l, dir: elsewhere}
	defer c.leave()
	defer cancel()
	for _, ticket := range tickets {
		c.join(ctx, ticket, settings, int64((1+seconds)*loadRate))
	}
	noise, data := rand.NewChaCha8([32]byte{}), make([]byte, loadRate)
	_, _ = noise.Read(data) // it never fails
	recorders := c.record(data)

	var before time.Duration
	var began time.Time
	start := time.Now()
	for i := range seconds {
		if time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second))); i == int(loadWarmUp/time.Second) {
			began = time.Now()
			before, _ = l.usage(host.Process)
		}
		if late := time.Since(start) - time.Duration(i)*time.Second; late > 3*time.Second {
			l.t.Fatalf("the players are %v behind, so this machine is too busy: try fewer -matches", late)
		}
		_, _ = noise.Read(data) // it never fails
		for _, r := range recorders {
			_, err := r.Write(data)
			l.must(err)
		}
	}
	after, _ := l.usage(host.Process)
	share = 100 * (after - before).Seconds() / time.Since(began).Seconds()
	l.must(eachAtOnce(recorders, (*node.Recorder).Close))
	for _, p := range c.players {
		l.must(p.WaitReleased(ctx))
	}
	c.watching.Wait()
	_, peak = l.usage(host.Process)
	return share, peak
}

func (l *lab) startLoadedHost(matches int, settings node.Settings) (host *exec.Cmd, tickets []node.Ticket) {
	cfg := node.Config{Dir: l.t.TempDir(), Listen: onLoopback}
	founder, err := node.NewHost(cfg)
	l.must(err)
	for i := range matches {
		m, err := founder.OpenMatch(fmt.Sprint("match", i), settings)
		l.must(err)
		tickets = append(tickets, m.Tickets()...)
	}
	l.must(founder.Close())
	host = exec.Command(l.binary, "host", "--dir", cfg.Dir, "--listen", cfg.Listen[0])
	host.Env = append(os.Environ(), "GOGC=", "GOMEMLIMIT=", "GOMAXPROCS=", "QUIC_GO_DISABLE_GSO=") // as the command sets them
	host.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	l.must(host.Start())
	return host, tickets
}

// A crowd is the players and spectators of a loaded host.
type crowd struct {
	lab      *lab
	dir      string
	nodes    []io.Closer
	players  []*node.Player
	watching sync.WaitGroup
}

// join starts a ticket's node. A spectator must get so many bytes of each round before ctx ends.
func (c *crowd) join(ctx context.Context, ticket node.Ticket, settings node.Settings, bytes int64) {
	l, cfg := c.lab, node.Config{Dir: filepath.Join(c.dir, fmt.Sprint(len(c.nodes))), Listen: onLoopback}
	switch ticket.Kind() {
	case node.PlayerTicket:
		p, err := node.NewPlayer(ticket, cfg)
		l.must(err)
		c.nodes, c.players = append(c.nodes, p), append(c.players, p)
	case node.WatchTicket:
		s, err := node.NewSpectator(ctx, ticket, cfg)
		l.must(err)
		c.nodes = append(c.nodes, s)
		for _, seat := range settings.Players {
			v, err := s.Watch(ctx, node.Pick{Seat: seat, Round: 1})
			l.must(err)
			c.watching.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = v.Close() })() // the read then fails
				if n, err := io.Copy(io.Discard, v); (err != nil || n != bytes) && !l.t.Failed() {
					l.t.Errorf("a spectator got %d bytes: %v", n, err)
				}
			})
			if settings.SameGame {
				break
			}
		}
	}
}

// record starts the games one by one. Each start costs a chain's hashes, and its first record the
// compressor's memory. More at once would leave this process no time for the other players.
func (c *crowd) record(first []byte) (recorders []*node.Recorder) {
	began := time.Now()
	for i, p := range c.players {
		if time.Since(began) > 2*time.Duration(i)*opensEvery+10*time.Second {
			c.lab.t.Fatalf("%d games took %v to start, so this machine is too busy: try fewer -matches", i, time.Since(began))
		}
		next := time.After(opensEvery)
		r, err := p.Record(node.PlayConfig{GameID: []byte("game")})
		c.lab.must(err)
		_, err = r.Write(first)
		c.lab.must(err)
		recorders = append(recorders, r)
		<-next
	}
	return recorders
}

// leave closes all nodes at once, since each may wait for seconds on a host that is overloaded.
func (c *crowd) leave() {
	err := eachAtOnce(c.nodes, io.Closer.Close)
	c.watching.Wait()
	c.lab.must(errors.Join(err, os.RemoveAll(c.dir)))
}

func eachAtOnce[T any](all []T, do func(T) error) error {
	errs := make([]error, len(all))
	var doing sync.WaitGroup
	for i, one := range all {
		doing.Go(func() { errs[i] = do(one) })
	}
	doing.Wait()
	return errors.Join(errs...)
}
