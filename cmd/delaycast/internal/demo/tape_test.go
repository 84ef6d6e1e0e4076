package demo

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestLagsFindOneEarlyByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wrote, saw := newTape(), newTape()
		for _, step := range []struct {
			tape *tape
			text string
		}{{wrote, "ab"}, {wrote, "cd"}, {saw, "abc"}, {saw, "d"}} {
			_, _ = io.WriteString(step.tape, step.text)
			time.Sleep(time.Second)
		}
		want := []time.Duration{2 * time.Second, time.Second, 2 * time.Second}
		if got := saw.lags(wrote); !slices.Equal(got, want) || saw.sum() != wrote.sum() {
			t.Errorf("got %v, want %v and equal digests", got, want)
		}
	})
}

func TestVerdict(t *testing.T) {
	same, other := []Copy{{Identical: true}}, []Copy{{Identical: true}, {}}
	for name, c := range map[string]struct {
		result Result
		passes bool
	}{
		"late":      {Result{Copies: same, DelaySeconds: 4, Measured: &Lag{4, 9}}, true},
		"empty":     {Result{Copies: same, DelaySeconds: 4}, true},
		"early":     {Result{Copies: same, DelaySeconds: 4, Measured: &Lag{3.999, 4}}, false},
		"different": {Result{Copies: other, DelaySeconds: 4, Measured: &Lag{4, 4}}, false},
	} {
		if err := c.result.Verdict(); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
