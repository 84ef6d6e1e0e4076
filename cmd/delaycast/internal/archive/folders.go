package archive

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/node/units"
)

// This file exports many rounds at once.

// findArchives takes a folder or, failing that, a name on the host whose state is in dir.
func findArchives(what, dir string) ([]replays.Source, error) {
	if info, err := os.Stat(what); err == nil && !info.IsDir() {
		return []replays.Source{{Archive: what}}, nil
	} else if sources := replays.InFolder(what); len(sources) > 0 {
		return sources, nil
	}
	dir, err := cli.StateDir(dir)
	if err != nil {
		return nil, err
	}
	match, tournament := replays.FindFolders(dir, what)
	if _, err := os.Stat(what); match+tournament == "" && err != nil {
		return nil, cli.Failure(cli.ExitFailed, "there is no file or folder %s, and no match or tournament of that name in %s: check the name, or name the host's folder (--dir)", what, dir)
	} else if match != "" && tournament != "" {
		return nil, cli.Usage("a match and a tournament are called %s: give the folder of one, %s or %s", what, match, tournament)
	} else if match+tournament != "" {
		if sources := replays.InFolder(match + tournament); len(sources) > 0 {
			return sources, nil
		}
	}
	return nil, cli.Failure(cli.ExitFailed, "%s has no archive: a round gets one once it is off the air", what)
}

// exportAll goes on after a round that fails, so that it costs no other.
func exportAll(a *cli.App, sources []replays.Source, outDir string) error {
	if err := os.MkdirAll(outDir, 0o777); err != nil {
		return output.Explain(err, outDir, "--out-dir")
	}
	var whole, incomplete, failed int
	for _, from := range sources {
		switch err := exportInto(a, from.Archive, filepath.Join(outDir, from.Match)); {
		case err == nil:
			whole++
		case errors.Is(err, errNoRound):
		case errors.Is(err, node.ErrIncomplete):
			incomplete++
			a.Console.Event("incomplete", map[string]string{"archive": from.Archive, "problem": err.Error()}, "The file holds what there is: %s.", err)
		default:
			failed++
			a.Console.Event("failed", map[string]string{"archive": from.Archive, "problem": err.Error()}, "Not exported: %s.", err)
		}
	}
	a.Console.Event("done", map[string]int{"whole": whole, "incomplete": incomplete, "failed": failed}, "%s whole in %s.", units.Count(whole, "round"), outDir)
	switch {
	case failed > 0:
		return cli.Failure(cli.ExitFailed, "%s could not be exported, as told above", units.Count(failed, "round"))
	case incomplete > 0:
		return cli.Failure(cli.ExitIncomplete, "%s could not be written whole, as told above", units.Count(incomplete, "round"))
	}
	return nil
}

var errNoRound = errors.New("the archive is of a void round, or is one seat's copy")

func exportInto(a *cli.App, archive, folder string) error {
	replay, err := replays.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = replay.Close() }()
	if replay.IsCopy() || replay.Void {
		return errNoRound
	}
	to := filepath.Join(folder, filepath.FromSlash(replay.Path()))
	if there, err := isThere(archive, to); there {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return output.Explain(err, filepath.Dir(to), "--out-dir")
	}
	out, err := a.OpenOutput(to, archive)
	if err != nil {
		return err
	}
	digest := sha256.New()
	return finish(a, out, to, replay.Report, digest, replay.Write(io.MultiWriter(out, digest)))
}

// isThere reports whether an earlier run has written the file and, if so, what the round lacks.
func isThere(archive, path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, nil
	}
	defer func() { _ = file.Close() }()
	replay, err := replays.Open(archive)
	if err != nil {
		return false, nil
	}
	defer func() { _ = replay.Close() }()
	has, wanted := sha256.New(), sha256.New()
	_, unread := io.Copy(has, file)
	err = replay.Write(wanted)
	return unread == nil && bytes.Equal(has.Sum(nil), wanted.Sum(nil)), err
}
