package chess

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/internal/gamefile"
)

const (
	// A folder is searched every searchGap. A new file counts once it has been there for so long,
	// which one with a temporary name is not.
	searchGap = time.Second
	// Of the files that were there at the start, one with games in progress airs at once if it is
	// fresh. Any other waits for a save in its round, and is not even read if it is stale.
	fresh = 30 * time.Minute
	stale = 24 * time.Hour
	// maxFiles bounds the PGN files of a folder.
	maxFiles = 10_000
)

// A folder finds PGN files, and sorts them into rounds.
type folder struct {
	root       string
	include    gamefile.Patterns
	start      time.Time
	searchedAt time.Time
	entries    map[string]*entry
}

// An entry is a file of a folder.
type entry struct {
	file
	foundAt time.Time
	// modified is when it was last saved, as of the last search. old says that this was before the start.
	modified time.Time
	old      bool
	round    *round
	// aheadSince is since when it has had saves that a round with the same games lacks, or zero.
	aheadSince time.Time
}

// search finds the files that are new, and returns those that are worth a look and in no round that airs.
func (d *folder) search(now time.Time) (found []*entry, _ error) {
	d.searchedAt = now
	err := filepath.WalkDir(d.root+string(filepath.Separator), func(path string, at fs.DirEntry, err error) error {
		inside, _ := filepath.Rel(d.root, path) // it is inside
		switch {
		case err != nil || inside == ".": // what cannot be read now may be at the next search
			return nil //nolint:nilerr // as above
		case at.IsDir() && gamefile.IsLitter(at.Name(), true):
			return fs.SkipDir
		case !at.Type().IsRegular() || !d.wants(inside):
			return nil
		case d.entries[path] == nil && len(d.entries) == maxFiles:
			// Spectators are told why a round has ended, so this names no path.
			return games.Refuse("the followed folder has over %d PGN files: follow the folder of one event", maxFiles)
		}
		info, err := at.Info()
		if err != nil {
			return nil //nolint:nilerr // it has just gone
		}
		e := d.entries[path]
		if e == nil || e.round != nil && !slices.Contains(e.round.files, &e.file) { // or its round has gone on under another name
			e = &entry{file: file{path: path}, foundAt: now, modified: info.ModTime(), old: now.Equal(d.start) || info.ModTime().Before(d.start)}
			d.entries[path] = e
		}
		if !info.ModTime().Equal(e.modified) {
			e.modified, e.old = info.ModTime(), false
		}
		if (!e.old || now.Sub(e.modified) < stale) && (e.round == nil || e.round.play == nil) {
			found = append(found, e)
		}
		return nil
	})
	return found, err
}

func (d *folder) wants(inside string) bool {
	name := filepath.Base(inside)
	return strings.EqualFold(filepath.Ext(name), ".pgn") && !gamefile.IsLitter(name, false) && (d.include == nil || d.include.Match(inside))
}

// sort gives each entry that has a whole save a round. Many programs save every board both in one
// file and in a file of its own, so a file whose games are all in another's round gets none
// while that round keeps up with it.
func (d *folder) sort(entries []*entry, rounds map[string]*round, now time.Time) (placed []*entry) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return e.round != nil || e.good == nil || e.gone || now.Sub(e.foundAt) < searchGap
	})
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(len(b.good.games), len(a.good.games)), b.modified.Compare(a.modified))
	})
	for _, e := range entries {
		source := e.path
		if len(e.good.games) == 1 {
			source = filepath.Dir(e.path) + "\n" + e.good.games[0].round
		}
		if e.round = rounds[source]; e.round == nil {
			e.round = &round{source: source}
		}
		for _, other := range rounds {
			if other == e.round || filepath.Dir(other.files[0].path) != filepath.Dir(e.path) || !covers(other.files, e.good) {
				continue
			}
			if !slices.ContainsFunc(other.files, func(f *file) bool { return !f.gone }) { // it has been renamed
				if rounds[source] == nil {
					delete(rounds, other.source)
					other.source = source
				}
				e.round, other.files = other, nil
				break
			} else if !e.outruns(other, now) {
				e.round = nil
				break
			}
		}
		if e.round != nil {
			e.round.add(&e.file)
			rounds[e.round.source], placed = e.round, append(placed, e)
		}
	}
	return placed
}

// leave takes an entry out of its round, which keeps what the file last held for it.
func (e *entry) leave(last file) {
	if at := slices.Index(e.round.files, &e.file); at >= 0 {
		e.round.files[at] = &file{path: last.path, good: last.good, changedAt: last.changedAt, gone: true, kept: true}
	}
	e.round = nil
}

// isLive reports whether an entry's save is one of a round that is being played.
func (e *entry) isLive(now time.Time) bool {
	return !e.old || !e.good.over() && now.Sub(e.modified) < fresh
}

// outruns reports whether an entry is being played on, while a round with its games stands still.
func (e *entry) outruns(r *round, now time.Time) bool {
	if e.saves < 2 || slices.ContainsFunc(r.files, func(f *file) bool { return e.changedAt.Sub(f.changedAt) < searchGap }) {
		e.aheadSince = time.Time{}
	} else if e.aheadSince.IsZero() {
		e.aheadSince = now
	}
	return !e.aheadSince.IsZero() && now.Sub(e.aheadSince) >= patience
}
