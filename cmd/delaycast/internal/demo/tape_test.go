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
	same, other := []viewerCopy{{Identical: true}}, []viewerCopy{{Identical: true}, {}}
	for name, c := range map[string]struct {
		result outcome
		passes bool
	}{
		"late":      {outcome{Copies: same, DelaySeconds: 4, Measured: &lag{4, 9}}, true},
		"empty":     {outcome{Copies: same, DelaySeconds: 4}, true},
		"early":     {outcome{Copies: same, DelaySeconds: 4, Measured: &lag{3.999, 4}}, false},
		"different": {outcome{Copies: other, DelaySeconds: 4, Measured: &lag{4, 4}}, false},
	} {
		if err := c.result.verdict(); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
