package config

import (
	"errors"
	"os"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// A folder's journals, and apart from them its cached plays, are kept for at
// most KeepTime and up to KeepBytes.
const (
	KeepTime  = 7 * 24 * time.Hour
	KeepBytes = 1 << 30
)

// RemoveStore removes a store unless it is in use or a newer version's.
func RemoveStore(dir string) bool {
	store, err := blocks.OpenStore(dir, nil)
	if err == nil {
		return store.Remove() == nil
	}
	return errors.Is(err, blocks.ErrDamaged) && os.RemoveAll(dir) == nil
}
