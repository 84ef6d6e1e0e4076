package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
)

func (a *app) exportCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "export ARCHIVE -o FILE",
		Short: "Write the game's own replay file from an archive",
		Long: `Export writes exactly the bytes that were recorded. From a damaged archive it writes
nothing. From that of an incomplete play it writes what comes before the first
hole, and exits with status 3.`,
		Example: `  delaycast export alice-1.dcast -o final.replay
  delaycast export alice-1.dcast -o - | sha256sum`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error { return a.export(args[0], path) },
	}
	cmd.Flags().VarP((*textFlag)(&path), "output", "o", "the `FILE` to write, or - for standard output")
	return cmd
}

func (a *app) export(from, to string) error {
	if to == "" {
		return usage("there is nowhere to write the replay: add -o FILE, or -o - for standard output")
	}
	out, err := a.openOutput(to, from)
	if err != nil {
		return err
	}
	archive, err := node.OpenArchive(from)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	// A whole pass comes first, so that damage near the end cannot cost the user the
	// file that was there.
	report, err := archive.Verify()
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		return err
	}
	err = out.Finish(archive.Export(out))
	if err == nil || errors.Is(err, node.ErrIncomplete) && report.Bytes > 0 {
		detail := map[string]any{"output": to, "bytes": report.Bytes, "sha256": report.SHA256, "whole": err == nil}
		a.console.Event("exported", detail, "Wrote %s of round %d of match %s to %s.", units.Size(report.Bytes), report.Round, report.Match, out)
	}
	return err
}
