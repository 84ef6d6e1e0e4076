package task

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsEndOnTheBeatOnlyWhileItIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var beat, other Beat
		pause := func(d, want time.Duration) {
			t.Helper()
			began := time.Now()
			if Pause(beat.Context(), d, nil); time.Since(began) != want {
				t.Errorf("a pause of %v took %v, want %v", d, time.Since(began), want)
			}
		}
		const ms = time.Millisecond
		other.Keep(time.Now())
		pause(103*ms, 103*ms)
		beat.Keep(time.Now())
		pause(3*ms, 3*ms)
		pause(30*ms, 44*ms)
		pause(999*ms, 1000*ms)
		pause(30*ms, 30*ms)
		beat.Keep(time.Now().Add(time.Hour)) // and then the clock was set back
		pause(30*ms, 30*ms)
	})
}
