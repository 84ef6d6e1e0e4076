package replays

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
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
