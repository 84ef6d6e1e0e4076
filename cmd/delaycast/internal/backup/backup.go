package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node/units"
)

// Command returns "delaycast backup".
func Command(a *cli.App) *cobra.Command {
	var dir, path string
	cmd := &cobra.Command{
		Use:   "backup -o FILE",
		Short: "Save a running host's matches, tickets and archives in one zip file",
		Long: `Backup takes a consistent copy of the host that runs on a state folder, without stopping it.
To restore, unpack it into an empty folder and start delaycast host --dir there.

Keep the file private: it holds every ticket, and the keys of play that has not aired.`,
		Example: `  delaycast backup -o cup.zip
  delaycast backup --dir /srv/cup -o cup.zip`,
		Args: cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), a, dir, path) },
	}
	cmd.Flags().VarP(cli.Text(&path), "output", "o", "the zip `FILE` to write")
	cli.AddDirFlag(cmd.Flags(), &dir)
	return cmd
}

func run(ctx context.Context, a *cli.App, dir, path string) error {
	if info, err := os.Stat(path); path == "" || path == "-" || err == nil && !info.Mode().IsRegular() {
		return cli.Usage("a backup needs a file of its own: add -o FILE, such as -o cup.zip")
	}
	if err := output.CheckDir(filepath.Dir(path)); err != nil {
		return output.Explain(err, path, "-o")
	}
	ctx, stop := a.Interrupts.Next(ctx)
	defer stop()
	host, dir, err := admin.Find(ctx, dir)
	if err != nil {
		return err
	}
	backup, err := host.Backup(ctx)
	if err != nil {
		return fmt.Errorf("the host on %s gave no backup: %w", dir, err)
	}
	defer func() { _ = backup.Close() }()
	var size int64
	err = disk.Write(path, 0o600, func(w io.Writer) (err error) {
		if size, err = io.Copy(w, backup); err != nil {
			return err
		}
		// An earlier backup goes aside only for a whole one.
		aside, err := disk.MoveAside(path, disk.AsideMark)
		if err == nil {
			a.TellSetAside(aside)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if _, own := errors.AsType[*fs.PathError](err); own {
		return output.Explain(err, path, "-o")
	} else if err != nil {
		return fmt.Errorf("the backup broke off, and nothing was written (%w): see what the host says, and try again", err)
	}
	a.Console.Event("backup", map[string]any{"output": path, "bytes": size}, "Saved the host on %s to %s, in %s. Keep the file private.", dir, path, units.Size(uint64(size)))
	return nil
}
