package raw

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A diary is a play that notes what it is given, and when.
type diary struct {
	strings.Builder
	began time.Time
}

func (d *diary) WriteRecordWaiting(_ context.Context, r node.Record) error {
	_, err := fmt.Fprintf(d, "%s at %v, ", r.Data, time.Since(d.began))
	return err
}

func (d *diary) Close() error { return d.CloseWithError(nil) }

func (d *diary) CloseWithError(reason error) error {
	_, err := fmt.Fprint(d, reason)
	return err
}

func TestPace(t *testing.T) {
	broken := errors.New("bad sector")
	replay := &games.Replay{
		Records:  []node.Record{{Data: []byte("a")}, {Time: time.Second, Data: []byte("b")}},
		Rewrites: []node.Record{{Time: time.Second, Data: []byte("A"), Section: node.Rewrite}},
	}
	for _, c := range []struct {
		records Records
		speed   float64
		want    string
		err     error
	}{
		{ByFrames(replay), 4, "a at 0s, b at 250ms, A at 250ms, <nil>", nil},
		{ByRate(strings.NewReader("abcde"), 40), 1, "ab at 0s, cd at 50ms, e at 100ms, <nil>", nil},
		{ByRate(strings.NewReader("abc"), 1), 2, "a at 0s, b at 500ms, c at 1s, <nil>", nil},
		{ByRate(io.MultiReader(strings.NewReader("a"), iotest.ErrReader(broken)), 1), 1, "a at 0s, bad sector", broken},
		{ByFrames(&games.Replay{Records: replay.Records[:1], Short: errors.New("left")}), 1, "a at 0s, left", node.ErrIncomplete},
		{ByFrames(replay), 0.01, "a at 0s, " + errStopped.Error(), node.ErrIncomplete},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer time.AfterFunc(time.Minute, cancel).Stop()
			d := &diary{began: time.Now()}
			if err := Replay(ctx, d, c.records, c.speed); d.String() != c.want || !errors.Is(err, c.err) {
				t.Errorf("got %q, %v; want %q, %v", d, err, c.want, c.err)
			}
		})
	}
}
