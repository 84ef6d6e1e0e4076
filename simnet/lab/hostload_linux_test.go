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

var loadedMatches = flag.Int("matches", 64, "how many matches load the host; the players of 64 need more than two cores")

// The host is the real command, on loopback and in real time. Its baseline is the same host with
// one match, and each further match should cost no more than a fraction of that.
func TestHostWithManyMatches(t *testing.T) {
	harness.Measurement(t)
	binary := buildCommand(t)
	defer debug.SetGCPercent(debug.SetGCPercent(50)) // for the memory of a thousand players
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

// hostLoad has every seat record 2,300 bytes a second, and one spectator in each match
// watch every seat. With the shield on, the host sends that spectator every block, and the players
// have little enough to do that all of them fit in this process. It measures a time in which keys
// are coming out.
func (l *lab) hostLoad(matches int, sameGame bool, measured time.Duration) (share, peak float64) {
	const seats, delay, opensEvery = 16, 10 * time.Second, 47 * time.Millisecond
	seconds := int((2*delay + measured) / time.Second)
	// Players and spectators have disks of their own, so here their folders are in memory.
	elsewhere, err := os.MkdirTemp("/dev/shm", "delaycast-")
	l.must(err)
	defer func() { l.must(os.RemoveAll(elsewhere)) }()
	loopback := []string{"/ip4/127.0.0.1/udp/0/quic-v1"}
	config := func() node.Config {
		return node.Config{Dir: filepath.Join(elsewhere, fmt.Sprint(rand.Uint64())), Listen: loopback}
	}
	settings, cfg := node.Settings{Delay: delay, SameGame: sameGame, Shield: true}, node.Config{Dir: l.t.TempDir(), Listen: loopback}
	for i := range seats {
		settings.Players = append(settings.Players, fmt.Sprint("seat", i))
	}
	founder, err := node.NewHost(cfg)
	l.must(err)
	var tickets []node.Ticket
	for i := range matches {
		m, err := founder.OpenMatch(fmt.Sprint("match", i), settings)
		l.must(err)
		tickets = append(tickets, m.Tickets()...)
	}
	l.must(founder.Close())
	host := exec.Command(l.binary, "host", "--dir", cfg.Dir, "--listen", cfg.Listen[0])
	host.Env = append(os.Environ(), "GOGC=", "GOMEMLIMIT=", "GOMAXPROCS=") // as the command sets them
	host.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	l.must(host.Start())
	defer func() {
		l.must(host.Process.Signal(os.Interrupt))
		l.must(host.Wait())
	}()

	var players []*node.Player
	var watching sync.WaitGroup
	for _, ticket := range tickets {
		switch ticket.Kind() {
		case node.PlayerTicket:
			p, err := node.NewPlayer(ticket, config())
			l.must(err)
			defer func() { l.must(p.Close()) }()
			players = append(players, p)
		case node.WatchTicket:
			s, err := node.NewSpectator(l.t.Context(), ticket, config())
			l.must(err)
			defer func() { l.must(s.Close()) }()
			for _, seat := range settings.Players {
				v, err := s.Watch(l.t.Context(), node.Pick{Seat: seat, Round: 1})
				l.must(err)
				watching.Go(func() {
					if n, err := io.Copy(io.Discard, v); err != nil || n != int64(seconds*2300) {
						l.t.Errorf("a spectator got %d bytes: %v", n, err)
					}
				})
				if sameGame {
					break
				}
			}
		}
	}
	recorders, errs := make([]*node.Recorder, len(players)), make([]error, len(players))
	var opening sync.WaitGroup
	for i, p := range players { // games start at any moment, so their blocks come evenly
		time.Sleep(opensEvery)
		opening.Go(func() { recorders[i], errs[i] = p.Record(node.PlayConfig{GameID: []byte("game")}) })
	}
	opening.Wait()
	l.must(errors.Join(errs...))

	var before time.Duration
	var began time.Time
	noise, data, start := rand.NewChaCha8([32]byte{}), make([]byte, 2300), time.Now()
	for i := range seconds {
		if time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second))); i == int(2*delay/time.Second) {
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
	for _, r := range recorders {
		l.must(r.Close())
	}
	ctx, cancel := context.WithTimeout(l.t.Context(), time.Minute)
	defer cancel()
	for _, p := range players {
		l.must(p.WaitReleased(ctx))
	}
	watching.Wait()
	_, peak = l.usage(host.Process)
	return share, peak
}
