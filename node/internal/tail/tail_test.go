package tail

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/player"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// lonePlayer returns a player whose host never answers.
func lonePlayer(b *testing.B) *player.Player {
	silent, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testkit.Check(b, err)
	b.Cleanup(func() { testkit.Check(b, silent.Close()) })
	seat := tickettest.Ticket(ticket.Player)
	seat.Host.Addrs = []string{fmt.Sprintf("/ip4/127.0.0.1/udp/%d/quic-v1", silent.LocalAddr().(*net.UDPAddr).Port)}
	p, err := player.New(seat, config.Config{Dir: b.TempDir(), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	testkit.Check(b, err)
	return p
}

// BenchmarkFollowLargeFile reports all the memory that the process has ever taken, so run it alone.
func BenchmarkFollowLargeFile(b *testing.B) {
	const size, limit = 240_000_000, 150 << 20
	path := filepath.Join(b.TempDir(), "game.rep")
	file, err := os.Create(path)
	testkit.Check(b, err)
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
	testkit.Check(b, err)
	testkit.Check(b, file.Close())
	b.SetBytes(size)
	for b.Loop() {
		p := lonePlayer(b)
		testkit.Check(b, Follow(context.Background(), p, path, Config{Idle: 100 * time.Millisecond}))
		testkit.Check(b, p.Close())
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if b.ReportMetric(float64(memory.Sys>>20), "peak-MiB"); memory.Sys > limit {
		b.Errorf("following took %d MiB", memory.Sys>>20)
	}
}
