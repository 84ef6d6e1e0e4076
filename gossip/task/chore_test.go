package task

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestChoreStepsWhenRungOrDueAndMissesNoRing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var chore Chore
		var news Signal
		var steps []time.Duration
		var endedAt time.Duration
		tasks, began := NewGroup(t.Context()), time.Now()
		deafen := news.Rings(&chore)
		chore.End = func() { endedAt = time.Since(began) }
		chore.Ring()
		chore.Start(tasks.Context(), tasks, func(now time.Time) time.Duration {
			steps = append(steps, now.Sub(began)/time.Second)
			time.Sleep(2 * time.Second)
			return 10 * time.Second
		})
		for second, do := range map[time.Duration]func(){
			13: func() { chore.Ring(); chore.Ring() }, // during a step
			20: news.Raise,
			25: deafen,
			26: news.Raise,
		} {
			time.AfterFunc(second*time.Second, do)
		}
		time.Sleep(33 * time.Second)
		if tasks.Stop(); endedAt != 34*time.Second {
			t.Errorf("the group has stopped, and the chore ended at %v", endedAt)
		}
		chore.Ring()
		time.Sleep(time.Minute)
		if want := []time.Duration{0, 12, 14, 20, 32}; !slices.Equal(steps, want) {
			t.Errorf("it stepped at the seconds %d, want %d", steps, want)
		}
	})
}

func TestChoresAtRestHaveNoGoroutineAndEndWithTheirContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 1000
		tasks, before := NewGroup(t.Context()), runtime.NumGoroutine()
		ctx, cancel := context.WithCancel(tasks.Context())
		for range count {
			new(Chore).Start(ctx, tasks, func(time.Time) time.Duration { return UntilRung })
		}
		if synctest.Wait(); runtime.NumGoroutine() > before+count/10 {
			t.Errorf("there are %d more goroutines", runtime.NumGoroutine()-before)
		}
		began := time.Now()
		cancel()
		if tasks.Wait(); time.Since(began) != 0 {
			t.Error("they waited for their timers")
		}
	})
}

func TestChoreInACancelledGroupOnlyEnds(t *testing.T) {
	tasks, ended := NewGroup(t.Context()), false
	tasks.Cancel()
	chore := Chore{End: func() { ended = true }}
	chore.Start(tasks.Context(), tasks, func(time.Time) time.Duration {
		t.Error("it took a step")
		return UntilRung
	})
	chore.Ring()
	if tasks.Wait(); !ended {
		t.Error("it did not end")
	}
}
