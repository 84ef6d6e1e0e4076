package watch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/node"
)

func TestEveryWaitShowsItsReason(t *testing.T) {
	for _, phase := range []node.Phase{node.Waiting, node.Paused, node.Stalled} {
		out, err := os.Create(filepath.Join(t.TempDir(), "out"))
		if err != nil {
			t.Fatal(err)
		}
		(&command{App: &cli.App{Console: console.New(out, out, false)}}).showViewer(node.Progress{Phase: phase, Reason: "the reason"}, nil)
		if shown, err := os.ReadFile(out.Name()); out.Close() != nil || !strings.Contains(string(shown), "the reason") {
			t.Errorf("%s is shown as %q: %v", phase, shown, err)
		}
	}
}
