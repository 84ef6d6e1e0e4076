package recovery

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A slowDisk holds up a player's sealer between each block's cut and its sync.
type slowDisk struct {
	slog.Handler
	sync time.Duration
}

func (d slowDisk) WithAttrs(attrs []slog.Attr) slog.Handler {
	return slowDisk{d.Handler.WithAttrs(attrs), d.sync}
}

func (d slowDisk) Handle(ctx context.Context, r slog.Record) error {
	if r.Message == "A block is sealed." {
		defer time.Sleep(d.sync)
	}
	return d.Handler.Handle(ctx, r)
}

func TestHeavyGameKeepsUpWithASlowDisk(t *testing.T) {
	const length = 12 * time.Second
	for name, c := range map[string]struct {
		sync time.Duration
		rate int
		// followed is a file, which is read no faster than it is sealed.
		followed bool
	}{
		"200 ms": {200 * time.Millisecond, 1 << 20, false},
		"500 ms": {500 * time.Millisecond, 1 << 20, false},
		"a file": {200 * time.Millisecond, 1 << 20, true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
				site := s.Site("alice")
				site.Config.Logger = slog.New(slowDisk{site.Config.Logger.Handler(), c.sync})
				site.Cut()
				p, err := site.NewPlayer("alice")
				s.Must(err)
				writes := stage.Noise(1, c.rate, 20*time.Millisecond, length)
				var game *stage.Game
				if path := filepath.Join(t.TempDir(), "game.rep"); c.followed {
					ctx, cancel := context.WithCancel(s.T.Context())
					defer cancel()
					go func() { _ = p.Follow(ctx, path, node.FollowConfig{}) }() // it is cancelled
					time.Sleep(time.Second)
					file, err := os.Create(path)
					s.Must(err)
					game = site.Play(file, writes)
				} else {
					game = s.Record(site, p, writes)
				}
				time.Sleep(length + 2500*time.Millisecond)
				stored := 0
				s.Must(filepath.Walk(filepath.Join(site.Config.Dir, "journals"), func(_ string, info fs.FileInfo, err error) error {
					if err == nil {
						stored += int(info.Size())
					}
					return err
				}))
				if stored < len(game.Bytes()) {
					t.Errorf("2.5 s after the game's end, the journal has %d of its %d bytes", stored, len(game.Bytes()))
				}
				<-game.Done
				s.Must(game.Err)
			})
		})
	}
}
