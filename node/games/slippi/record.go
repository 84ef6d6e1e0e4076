package slippi

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/raw"
)

// Capture follows a replay file or a folder of them, which by default is Slippi's.
func (Game) Capture(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	if cfg.Listen != "" || cfg.Join != "" {
		return games.Refuse("Melee is recorded from Slippi's replay folder: use --follow")
	}
	l := readLauncher()
	path, format := cmp.Or(cfg.Follow, l.replays()), files{l.Settings.Spectate}
	info, err := os.Stat(path)
	folder := path
	if err == nil && !info.IsDir() {
		folder = filepath.Dir(path)
	}
	switch {
	case path == "":
		return games.Refuse("Slippi's replay folder cannot be found: name it")
	case format.isWatched(folder):
		return games.Refuse("%s has the games that are only watched, which stay private: follow the folder of those that you play", folder)
	case err != nil && cfg.Follow == "":
		cfg.Logger.Warn("Slippi's replay folder is not there yet. If Dolphin saves its replays elsewhere, name that after --follow.", "folder", path)
	}
	cfg.Files.Format = format
	return seat.Follow(ctx, path, cfg.Files)
}

// files is the [node.FileFormat] of a replay folder.
type files struct{ spectate string }

func (f files) Admits(path string, isDir bool) bool {
	if isDir {
		return !f.isWatched(path)
	}
	return strings.EqualFold(filepath.Ext(path), Format.Extension)
}

// isWatched reports whether a folder is for other people's games, or for replays that playback has made anew.
func (f files) isWatched(folder string) bool {
	if name := filepath.Base(folder); strings.EqualFold(name, "Spectate") || strings.EqualFold(name, "Regenerated") {
		return true
	}
	ours, _ := os.Stat(folder)
	theirs, _ := os.Stat(f.spectate)
	return os.SameFile(ours, theirs)
}

func (files) NewScanner() func([]byte) (node.Scan, error) { return new(scanner).scan }

// Replay records a .slp file. A damaged one is refused before a play is opened, and one that lacks
// the game's end gives [node.ErrIncomplete].
func (Game) Replay(ctx context.Context, file io.Reader, speed float64, seat games.Seat) error {
	if !(speed > 0) {
		return games.Refuse("a replay cannot go at %v times its pace: choose a speed above 0", speed)
	}
	replay, err := Format.Load(file)
	if err != nil {
		return games.Refuse("%w", err)
	}
	records, scan, err := divide(replay.Records)
	if err != nil {
		return games.Refuse("the Slippi replay is damaged: %w", err)
	}
	cfg := node.PlayConfig{GameID: scan.GameID, Details: scan.Details}
	if named, ok := file.(*os.File); ok {
		cfg.Name = filepath.Base(named.Name())
	}
	play, err := seat.Record(cfg)
	if err != nil {
		return err
	}
	err = raw.Replay(ctx, ending{play, scan.Unended}, raw.ByFrames(&games.Replay{Records: records}), speed)
	if err == nil && scan.Unended != nil {
		return fmt.Errorf("%w: %w; spectators get the rest if another seat has it", node.ErrIncomplete, scan.Unended)
	}
	return err
}

// divide cuts a file's writes into body and asides, as they are when it is followed.
func divide(writes []node.Record) (records []node.Record, scan node.Scan, err error) {
	var s scanner
	var held []byte
	var sent uint64
	for i, write := range writes {
		release := func(to uint64, section node.Section) {
			if to > sent {
				records = append(records, node.Record{Time: write.Time, Data: held[:to-sent], Section: section})
				held, sent = held[to-sent:], to
			}
		}
		if scan, err = s.scan(write.Data); err != nil {
			return nil, scan, err
		}
		held = append(held, write.Data...)
		for _, span := range scan.Body {
			release(span.From, node.Aside)
			release(span.To, node.Body)
		}
		if i == len(writes)-1 {
			release(sent+uint64(len(held)), node.Aside)
		}
	}
	return records, scan, nil
}

// An ending is a play that ends as its game did.
type ending struct {
	games.Play
	unended error
}

func (e ending) WriteRecordWaiting(_ context.Context, r node.Record) error { return e.WriteRecord(r) }

func (e ending) Close() error { return e.CloseWithError(e.unended) }
