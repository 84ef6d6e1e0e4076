package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// ExportCommand returns "delaycast export".
func ExportCommand(a *cli.App) *cobra.Command {
	var path string
	var framed bool
	cmd := &cobra.Command{
		Use:   "export ARCHIVE -o FILE",
		Short: "Write the game's own replay file from an archive",
		Long: `Export writes the game's finished file, with whatever it rewrote in place or, for a
match with --game, a replay that the game plays. From a damaged archive it writes
nothing. From that of an incomplete play it writes what comes before the first hole,
and exits with status 3.`,
		Example: `  delaycast export alice-1.dcast -o final.replay
  delaycast export round-1.dcast -o final.sdfz
  delaycast export alice-1.dcast -o - | sha256sum`,
		Args: cli.Arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return export(a, args[0], path, framed) },
	}
	cmd.Flags().VarP(cli.Text(&path), "output", "o", "the `FILE` to write, or - for standard output")
	cmd.Flags().BoolVar(&framed, "framed", false, "put each record after its length: 4 bytes, big-endian")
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
	bridge, err := cli.BridgeFor(archive.Game())
	if err != nil {
		return err
	}
	if bridge != nil && framed {
		return cli.NoFrames(archive.Game())
	}
	// A whole pass comes first, so that a damaged archive leaves no file that looks good.
	report, err := archive.Verify()
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		return err
	}
	digest := sha256.New()
	if w := io.MultiWriter(out, digest); bridge != nil || framed {
		var missed mirror.Missed
		missed, err = mirror.Copy(w, bridge, archive, framed)
		a.TellMissed(missed, out, framed)
	} else {
		err = archive.Export(w)
	}
	err = out.Finish(err)
	if err == nil || errors.Is(err, node.ErrIncomplete) && out.Written() > 0 {
		detail := map[string]any{"output": to, "bytes": out.Written(), "sha256": hex.EncodeToString(digest.Sum(nil)), "whole": err == nil}
		a.Console.Event("exported", detail, "Wrote %s of round %d of match %s to %s.", units.Size(out.Written()), report.Round, report.Match, out)
	}
	return err
}
