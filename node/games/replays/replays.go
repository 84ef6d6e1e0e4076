package replays

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/faf"
	"github.com/delaycast/delaycast/node/games/spring"
)

// Bridge returns that of a match's [node.Settings.Game], which is nil for opaque bytes.
func Bridge(game string) (games.Bridge, error) {
	switch game {
	case "", "raw":
		return nil, nil
	case "spring":
		return spring.Bridge{}, nil
	case "faf":
		return faf.Bridge{}, nil
	}
	return nil, fmt.Errorf("the match is of the game %q, which this version does not know: update delaycast", game)
}

// A Replay is an archive that has been verified.
type Replay struct {
	*node.Archive
	Report node.Report
	// Void says that the organiser has struck the round out, as far as the archive and its folder tell.
	Void   bool
	bridge games.Bridge
}

// Open verifies the archive at a path. It may be incomplete.
func Open(path string) (*Replay, error) {
	archive, err := node.OpenArchive(path)
	if err != nil {
		return nil, err
	}
	r := &Replay{Archive: archive}
	if r.bridge, err = Bridge(archive.Game()); err == nil {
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
	if r.bridge != nil {
		return r.bridge.Export(w, r.Archive)
	}
	return r.Export(w)
}

// Path returns where the file belongs in a folder of its match's rounds, with slashes.
func (r *Replay) Path() string { return games.WithExtension(r.Report.File, r.Game()) }

// Name returns the game's own name for the file or, if it had none, one that tells the round.
func (r *Replay) Name() string {
	numbered := strings.TrimPrefix(path.Base(r.Path()), "round-")
	if _, own, named := strings.Cut(numbered, "-"); named {
		return own
	}
	return strings.ReplaceAll(r.Path(), "/", "-")
}
