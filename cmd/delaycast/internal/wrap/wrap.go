package wrap

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node/games/faf"
)

// signalled is what shells, and Java, add to the number of the signal that ended a program.
const signalled = 128

// Command returns "delaycast wrap".
func Command(a *cli.App) *cobra.Command {
	var recorder string
	cmd := &cobra.Command{
		Use:   "wrap [--recorder ADDR] -- PROGRAM ARGS",
		Short: "Start Forged Alliance for FAF's client, and copy its replay to a recorder",
		Long: `Wrap goes in front of what FAF's client has as its "Command Line Format for Executable".
It starts the game, and ends with it and with its status. The client gets its replay as
always, and so does "delaycast record --game-listen", if that runs before the game ends.
Offline games and replays are not copied.`,
		Example: `  "C:\delaycast\delaycast.exe" wrap -- "%s"
  /usr/local/bin/delaycast wrap -- /home/ann/faf-linux/launchwrapper "%s"`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cli.Usage(`there is no game to start: in FAF's client, put "%%s" after delaycast wrap --`)
			}
			args, finish := faf.Tee(args, recorder, a.Console.Logger())
			defer finish()
			game := a.Program(args)
			game.Stdout = os.Stdout
			if err := run(game); game.ProcessState == nil {
				return cli.CannotStart(args[0], err)
			}
			if status := statusOf(game.ProcessState); status != 0 {
				return cli.Failure(status, "the game has ended with status %d", status)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&recorder, "recorder", faf.UsualRecorder, "the `HOST:PORT` that record was given as --game-listen")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func statusOf(game *os.ProcessState) int {
	if status, ok := game.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalled + int(status.Signal())
	}
	return game.ExitCode()
}
