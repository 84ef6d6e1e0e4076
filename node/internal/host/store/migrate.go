package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
)

// oldEvents is where format 1 kept the events, beside a state file with all the rest.
const oldEvents = "events"

// migrate replaces format 1 with a store. The one rename in [replace] decides it: after a crash
// before that, format 1 is whole, and after it, the events file is only left over.
func migrate(dir string, now time.Time) error {
	path, eventsPath := filepath.Join(dir, File), filepath.Join(dir, oldEvents)
	if !statefile.Is(path) {
		return nil
	}
	var state pb.MatchState
	var events pb.MatchEvents
	if err := statefile.Load(path, &state); err != nil {
		return err
	}
	if err := statefile.Load(eventsPath, &events); err != nil && !errors.Is(err, fs.ErrNotExist) {
		// Its number is above any that a bot has seen.
		events.Events = []*pb.MatchEvent{{Number: uint64(now.Unix()), UnixMs: now.UnixMilli(), Kind: "disk", Text: "The match's earlier events are lost."}}
	}
	if err := replace(dir, &state, events.Events); err != nil {
		return fmt.Errorf("cannot bring %s up to date: %w; free some space, or check its permissions", path, disk.Cause(err))
	}
	return nil
}

// replace writes a whole store.
func replace(dir string, state *pb.MatchState, events []*pb.MatchEvent) error {
	b := Batch{Head: proto.CloneOf(state)}
	b.Head.Plays, b.Head.Log, b.Head.Recorders, b.Head.CastGames = nil, nil, nil, nil
	for i, play := range state.Plays {
		b.Play(uint64(i)+1, play)
	}
	for i, who := range state.Recorders {
		b.Recorder(uint64(i)+1, who)
	}
	for _, game := range state.CastGames {
		b.CastGame(game.Number, game)
	}
	fill := func(tx *bolt.Tx) (err error) {
		for _, bucket := range []string{headBucket, playsBucket, logBucket, recordersBucket, castBucket, eventsBucket} {
			err = cmp.Or(err, empty(tx, bucket))
		}
		for _, entry := range state.Log {
			err = cmp.Or(err, push(tx, logBucket, entry))
		}
		return cmp.Or(err, put(tx, headBucket, versionKey, []byte(numberKey(version))), b.write(tx, events))
	}
	fresh := filepath.Join(dir, "."+File+".new")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.RemoveAll(fresh)); err != nil {
		return err
	}
	db, err := bolt.Open(fresh, 0o600, &bolt.Options{PageSize: pageSize})
	if err == nil {
		err = cmp.Or(db.Update(fill), db.Close())
	}
	if err == nil {
		err = disk.Rename(fresh, filepath.Join(dir, File))
	}
	if err != nil {
		return cmp.Or(err, os.Remove(fresh))
	}
	return disk.SyncFolder(dir)
}
