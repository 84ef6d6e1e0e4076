package raw

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestOutputEndsAsTheGameDid(t *testing.T) {
	const never = time.Hour
	crash := errors.New("exit status 9")
	for name, c := range map[string]struct {
		writes        []time.Duration // a byte at each
		exits, closes time.Duration
		status        error
		bytes         int
		ends          time.Duration
	}{
		"whole":                       {[]time.Duration{0, time.Minute}, 2 * time.Minute, 2 * time.Minute, nil, 2, 2 * time.Minute},
		"crashes":                     {[]time.Duration{0}, time.Minute, time.Minute, crash, 1, time.Minute},
		"closes, then crashes":        {[]time.Duration{0}, time.Minute, time.Second, crash, 1, time.Minute},
		"a helper keeps the pipe":     {[]time.Duration{0}, time.Minute, never, nil, 1, time.Minute + idleTimeout},
		"crashes beside a helper":     {[]time.Duration{0, 2 * time.Minute}, time.Minute, never, crash, 1, time.Minute + drainTimeout},
		"a launcher's game pauses":    {[]time.Duration{0, 5 * time.Second, time.Minute}, time.Second, 2 * time.Minute, nil, 3, 2 * time.Minute},
		"a launcher's game is slower": {[]time.Duration{time.Minute, 2 * time.Minute}, 0, 3 * time.Minute, nil, 2, 3 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, w := io.Pipe()
				began := time.Now()
				go func() {
					for _, at := range c.writes {
						time.Sleep(at - time.Since(began))
						_, _ = w.Write([]byte{1})
					}
					time.Sleep(c.closes - time.Since(began))
					_ = w.Close()
				}()
				g := watch(r, func() error { time.Sleep(c.exits); return c.status })
				got, err := io.ReadAll(g)
				if len(got) != c.bytes || Failed(err) != (c.status != nil) || time.Since(began) != c.ends {
					t.Errorf("got %d bytes and %v after %v", len(got), err, time.Since(began))
				}
				if err := g.Finish(t.Context()); err != nil {
					t.Error(err)
				}
				time.Sleep(never)
			})
		})
	}
}
