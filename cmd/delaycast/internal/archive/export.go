package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// ExportCommand returns "delaycast export".
func ExportCommand(a *cli.App) *cobra.Command {
	var path, outDir, dir string
	var framed bool
	cmd := &cobra.Command{
		Use:   "export ARCHIVE {-o FILE | --out-dir DIR}",
		Short: "Write the game's own replay files from archives",
		Long: `Export writes the game's finished file, with whatever it rewrote in place or, for a
match with --game, a replay that the game plays. From a damaged archive it writes
nothing. From that of an incomplete play it writes what comes before the first hole,
and exits with status 3.

With --out-dir, ARCHIVE may be a whole match or tournament: its folder, or its name on
the host whose state is in --dir, which need not be running. Every round that has aired
and is not void is written, under the name that watch --out-dir gives it.`,
		Example: `  delaycast export alice-1.dcast -o final.replay
  delaycast export round-1.dcast -o final.sdfz
  delaycast export alice-1.dcast -o - | sha256sum
  delaycast export final --out-dir replays`,
		Args: cli.Arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if info, err := os.Stat(args[0]); outDir == "" && (err != nil && filepath.Ext(args[0]) == replays.ArchiveExtension || err == nil && !info.IsDir()) {
				return export(a, args[0], path, framed)
			}
			sources, err := findArchives(args[0], dir)
			switch {
			case err != nil:
				return err
			case outDir == "" || path != "":
				return cli.Usage("each round of %s is a file of its own: give --out-dir DIR, and no -o", args[0])
			case framed:
				return cli.Usage("--framed goes with one archive and -o")
			}
			return exportAll(a, sources, outDir)
		},
	}
	cmd.Flags().VarP(cli.Text(&path), "output", "o", "the `FILE` to write, or - for standard output")
	cmd.Flags().BoolVar(&framed, "framed", false, "put each record after its length: 4 bytes, big-endian")
	cmd.Flags().Var(cli.Text(&outDir), "out-dir", "a `DIR` for every round of a match or a tournament")
	cli.AddDirFlag(cmd.Flags(), &dir)
	return cmd
}

func export(a *cli.App, from, to string, framed bool) error {
	if to == "" {
		return cli.Usage("there is nowhere to write the replay: add -o FILE, or -o - for standard output")
	}
	out, err := a.OpenOutput(to, from)
	if err != nil {
		return err
	}
	archive, err := node.OpenArchive(from)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	game, err := cli.GameOf(archive.Game())
	if err != nil {
		return err
	}
	_, exports := game.(games.Exporter)
	if game != nil && framed {
		return cli.NoFrames(archive.Game())
	}
	// A whole pass comes first, so that a damaged archive leaves no file that looks good.
	report, err := archive.Verify()
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		return err
	}
	digest := sha256.New()
	if w := io.MultiWriter(out, digest); exports || framed {
		var missed mirror.Missed
		missed, err = mirror.Copy(w, games.WritingTo(game, to), archive, framed)
		a.TellMissed(missed, out, framed)
	} else {
		err = archive.Export(w)
	}
	return finish(a, out, to, report, digest, err)
}

func finish(a *cli.App, out *output.File, to string, report node.Report, digest hash.Hash, err error) error {
	err = out.Finish(err)
	if err == nil || errors.Is(err, node.ErrIncomplete) && out.Written() > 0 {
		detail := map[string]any{"output": to, "bytes": out.Written(), "sha256": hex.EncodeToString(digest.Sum(nil)), "whole": err == nil}
		a.Console.Event("exported", detail, "Wrote %s of round %d of match %s to %s.", units.Size(out.Written()), report.Round, report.Match, out)
	}
	return err
}
