package replays

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/internal/names"
)

// A Replay is an archive that has been verified.
type Replay struct {
	*node.Archive
	Report node.Report
	// Void says that the organiser has struck the round out, as far as the archive and its folder tell.
	Void bool
	game games.Game
}

// Open verifies the archive at a path. It may be incomplete.
func Open(path string) (*Replay, error) {
	archive, err := node.OpenArchive(path)
	if err != nil {
		return nil, err
	}
	r := &Replay{Archive: archive}
	if r.game, err = Find(archive.Game()); err == nil {
		r.Report, err = archive.Verify()
	}
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		_ = archive.Close() // it was only read
		return nil, err
	}
	marked, _ := os.ReadFile(path + ".void") // most have none
	r.Void = slices.ContainsFunc(r.Report.Plays, func(play node.PlayReport) bool {
		return strings.TrimSpace(string(marked)) == play.Play || slices.ContainsFunc(play.Events, func(e node.Event) bool { return e.Kind == "void" })
	})
	return r, nil
}

// Write writes the game's file, once. After all that there is of an incomplete round, it returns [node.ErrIncomplete].
func (r *Replay) Write(w io.Writer) error {
	if exporter, ok := r.game.(games.Exporter); ok {
		return exporter.Export(w, r.Archive)
	}
	return r.Export(w)
}

// Path returns where the file belongs in a folder of its match's rounds, with slashes.
func (r *Replay) Path() string { return WithExtension(r.Report.File, r.Game()) }

// Name returns the game's own name for the file or, if it had none, one that tells the round.
func (r *Replay) Name() string {
	numbered := strings.TrimPrefix(path.Base(r.Path()), "round-")
	if _, own, named := strings.Cut(numbered, "-"); named {
		return own
	}
	return strings.ReplaceAll(r.Path(), "/", "-")
}

// FindFolders returns the folders of the match and of the tournament that have a name, or "" for
// none, in the state folder of a host that need not be running.
func FindFolders(dir, name string) (match, tournament string) {
	find := func(kind string) string {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // there may be none
		for _, e := range entries {
			if names.Same(e.Name(), names.File(name)) {
				return filepath.Join(dir, kind, e.Name())
			}
		}
		return ""
	}
	return find("matches"), find("tournaments")
}
