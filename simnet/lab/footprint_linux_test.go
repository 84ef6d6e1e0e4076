package lab

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/harness"
)

// usage returns the processor time that a process has had, and its peak memory in MiB.
func (l *lab) usage(p *os.Process) (cpu time.Duration, peak float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
	l.must(err)
	for _, field := range strings.Fields(string(stat))[13:15] { // in the process and in the kernel
		ticks, err := strconv.Atoi(field)
		l.must(err)
		cpu += time.Duration(ticks) * 10 * time.Millisecond
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	l.must(err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	kib, err := strconv.Atoi(strings.Fields(line)[0])
	l.must(err)
	return cpu, float64(kib) / 1024
}

// The baseline is the same spectators before the play begins. There each takes about 30 MiB
// and 0.25% of a core, so the targets of 50 MiB and 1% are 1.6 and 4 times the baseline.
func TestSpectatorFootprint(t *testing.T) {
	harness.Measurement(t)
	l := newLab(t)
	l.startHost(l.public())
	var viewers []*process
	for range 12 {
		viewers = append(viewers, l.watch(l.public()))
	}
	l.awaitNeighbours(2, viewers...)
	during := func(f func()) (share, peak float64) {
		var used time.Duration
		for _, v := range viewers {
			cpu, _ := l.usage(v.cmd.Process)
			used -= cpu
		}
		began := time.Now()
		f()
		for _, v := range viewers {
			cpu, memory := l.usage(v.cmd.Process)
			used, peak = used+cpu, max(peak, memory)
		}
		return 100 * used.Seconds() / time.Since(began).Seconds() / float64(len(viewers)), peak
	}
	idleShare, idlePeak := during(func() { time.Sleep(20 * time.Second) })
	player := l.record(l.public())
	game := l.play(player, 10)
	share, peak := during(func() { game = append(game, l.play(player, 60)...) })
	t.Logf("a spectator takes %.2f%% of a core and at most %.0f MiB: %.1f and %.2f times what it takes while it waits",
		share, peak, share/idleShare, peak/idlePeak)
	if share > 4*idleShare || peak > 1.6*idlePeak {
		t.Error("the targets are 4 and 1.6 times")
	}
	l.whole(player, game, viewers...)
}
