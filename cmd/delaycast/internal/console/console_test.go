package console

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const hostile = "a\x1b[2J\u009b\x7f\u202e\u2066b\nc"

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		hostile:          "a[2Jb c",
		"[AB]c 名前":       "[AB]c 名前",
		"می\u200cخواهم":  "می\u200cخواهم",
		"a\x9bb\u2028c.": "a\ufffdb c.",
	} {
		if got := clean(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestEveryWayOutIsHarmless(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		c := New(&out, &out, asJSON)
		if err := c.Result(hostile, hostile); err != nil {
			t.Fatal(err)
		}
		c.Event("step", hostile, "%s", hostile)
		c.Progress("key", hostile, hostile)
		c.Logger().With("seat", hostile).Warn(hostile, "cause", errors.New(hostile))
		c.Logger().Debug("unheard")
		c.Fail(hostile, 1)
		lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
		if len(lines) != 5 {
			t.Fatalf("got %q", lines)
		}
		for _, line := range lines {
			if strings.ContainsFunc(line, active) || asJSON && !json.Valid([]byte(line)) {
				t.Errorf("got %q", line)
			}
		}
		var back string
		if asJSON && (json.Unmarshal([]byte(lines[0]), &back) != nil || back != hostile) {
			t.Errorf("a bot reads %q", back)
		}
	}
}

func TestProgressInALogIsOccasional(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		c := New(&out, &out, false)
		key := "waiting"
		start := time.Now()
		stop := c.Follow(time.Millisecond, func() {
			if time.Since(start) > 40*time.Second {
				key = "playing"
			}
			c.Progress(key, nil, key)
		})
		time.Sleep(time.Minute)
		stop()
		if got := out.String(); got != "waiting\nwaiting\nplaying\n" {
			t.Errorf("got %q", got)
		}
	})
}
