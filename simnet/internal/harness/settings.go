package harness

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

// ShortDelay is a match whose rounds are soon off the air.
func ShortDelay(settings node.Settings) node.Settings {
	settings.Delay, settings.Grace = 10*time.Second, 20*time.Second
	return settings
}

// SameGame is a match whose seats, seat0 and on, all record one game.
func SameGame(seats int) node.Settings {
	settings := node.Settings{SameGame: true}
	for i := range seats {
		settings.Players = append(settings.Players, fmt.Sprint("seat", i))
	}
	return settings
}

// Direct returns settings under which spectators outlive a host that has no relay.
func Direct(s node.Settings) node.Settings {
	s.Direct = true
	return s
}

// CasterDelay is that of [WithCaster].
const CasterDelay = 20 * time.Second

// WithCaster adds the caster carol.
func WithCaster(s node.Settings) node.Settings {
	s.Casters, s.CasterDelay = []string{"carol"}, CasterDelay
	return s
}

// WithAssets adds files of some sizes to the settings. File i is named "i.map".
func WithAssets(t *testing.T, settings node.Settings, sizes ...int64) node.Settings {
	dir, noise := t.TempDir(), rand.NewChaCha8([32]byte{})
	for i, size := range sizes {
		f, err := os.Create(filepath.Join(dir, fmt.Sprint(i, ".map")))
		if err != nil {
			t.Fatal(err)
		}
		if _, err = io.CopyN(f, noise, size); errors.Join(err, f.Close()) != nil {
			t.Fatal(err)
		}
		settings.Assets = append(settings.Assets, f.Name())
	}
	return settings
}
