package world

import (
	"errors"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// pair runs a test on two machines that are 30 ms apart.
func pair(t *testing.T, weather Weather, a, b Link, test func(t *testing.T, w *World, a, b net.PacketConn)) {
	synctest.Test(t, func(t *testing.T) {
		w := New(1, weather)
		defer w.Close()
		a.Latency, b.Latency = 10*time.Millisecond, 20*time.Millisecond
		first, err := w.NewMachine(a).ListenUDP(&net.UDPAddr{})
		second, otherErr := w.NewMachine(b).ListenUDP(&net.UDPAddr{})
		if err := errors.Join(err, otherErr); err != nil {
			t.Fatal(err)
		}
		test(t, w, first, second)
	})
}

// exchange sends packets of 1,500 bytes a gap apart, and returns when each came.
func exchange(t *testing.T, from, to net.PacketConn, packets int, gap time.Duration) (came []time.Duration) {
	began := time.Now()
	go func() {
		for range packets {
			if _, err := from.WriteTo(make([]byte, 1500), to.LocalAddr()); err != nil {
				t.Error(err)
			}
			time.Sleep(gap)
		}
	}()
	err := to.SetReadDeadline(began.Add(time.Minute))
	for buffer := make([]byte, 1500); err == nil; {
		if _, _, err = to.ReadFrom(buffer); err == nil {
			came = append(came, time.Since(began))
		}
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
	return came
}

func TestPacketsTakeTheLatencyAndTheSlowerLinksTime(t *testing.T) {
	for _, links := range [][2]Link{{{Up: 1.2e6}, {}}, {{}, {Down: 1.2e6}}} {
		pair(t, Weather{}, links[0], links[1], func(t *testing.T, _ *World, a, b net.PacketConn) {
			if came := exchange(t, a, b, 5, 0); len(came) != 5 || came[0] != 30*time.Millisecond || came[4] != 70*time.Millisecond {
				t.Errorf("they came after %v", came)
			}
		})
	}
}

func TestAnOverloadedLinkStaysFullAndItsQueueShort(t *testing.T) {
	pair(t, Weather{}, Link{Up: 1.2e6}, Link{}, func(t *testing.T, _ *World, a, b net.PacketConn) {
		came := exchange(t, a, b, 2500, 8*time.Millisecond) // 20 s of a quarter too much
		if last := came[len(came)-1]; len(came) < 1950 || last > 20*time.Second+300*time.Millisecond {
			t.Errorf("%d came, the last after %v", len(came), last)
		}
	})
}

func TestTheWeatherLosesItsShare(t *testing.T) {
	pair(t, Weather{Loss: 0.2}, Link{}, Link{}, func(t *testing.T, _ *World, a, b net.PacketConn) {
		if n := len(exchange(t, a, b, 2000, time.Millisecond)); n < 1540 || n > 1660 {
			t.Errorf("%d of 2,000 came", n)
		}
	})
}

func TestAFirewallLetsInOnlyAnswers(t *testing.T) {
	pair(t, Weather{}, Link{}, Link{Firewalled: true}, func(t *testing.T, _ *World, a, b net.PacketConn) {
		before, out, after := exchange(t, a, b, 1, 0), exchange(t, b, a, 1, 0), exchange(t, a, b, 1, 0)
		if len(before) != 0 || len(out) != 1 || len(after) != 1 {
			t.Errorf("got %v, %v and %v", before, out, after)
		}
	})
}

func TestAPacketWaitsForTheGrain(t *testing.T) {
	pair(t, Weather{}, Link{}, Link{}, func(t *testing.T, w *World, a, b net.PacketConn) {
		w.SetGrain(7 * time.Millisecond)
		if came := exchange(t, a, b, 1, 0); len(came) != 1 || came[0] != 35*time.Millisecond {
			t.Errorf("it came after %v", came)
		}
	})
}
