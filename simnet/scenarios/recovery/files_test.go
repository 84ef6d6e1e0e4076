package recovery

import (
	"context"
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// playToFile starts a game that writes a file, and outlives any recorder.
func (s scene) playToFile(writes []stage.Write) (string, *stage.Game) {
	file, err := os.Create(filepath.Join(s.T.TempDir(), "game.rec"))
	s.Must(err)
	return file.Name(), s.Site("game").Play(file, writes)
}

// follow starts a player that follows a file. done is set when it has ended the play.
func (s scene) follow(site *stage.Site, path string) (p *node.Player, done *atomic.Bool) {
	p, err := site.NewPlayer("alice")
	s.Must(err)
	done = &atomic.Bool{}
	go func() {
		done.Store(p.Follow(context.Background(), path, node.FollowConfig{Idle: 5 * time.Second}) == nil)
	}()
	return p, done
}

// stores returns the files of blocks under a site's folder.
func (s scene) stores(site *stage.Site) (paths []string) {
	s.Must(filepath.WalkDir(site.Config.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == "blocks" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// crash kills a site as a power cut would: each store loses some of what was not
// synced, and ends in a torn write.
func (s scene) crash(site *stage.Site, random *rand.Rand) {
	s.Must(site.Kill())
	for _, path := range s.stores(site) {
		s.Edit(path, func(data []byte) []byte {
			synced := int(binary.LittleEndian.Uint64(data[12:]))
			data = data[:synced+random.IntN(len(data)-synced+1)]
			const header = 24
			switch torn := data[header:min(len(data), header+random.IntN(100))]; random.IntN(3) {
			case 0:
				return append(data, torn...) // the start of a good frame
			case 1:
				return append(data, make([]byte, 4096)...) // a page that was never written
			}
			return data
		})
	}
}
