package chess

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// TestRealFiles saves each file as it grew, board by board, and has pgn-extract read the spectator's copy.
func TestRealFiles(t *testing.T) {
	paths := testkit.Replays(t, "chess/*.pgn")
	reader, err := exec.LookPath("pgn-extract")
	if err != nil {
		t.Skip("needs pgn-extract on the path")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			testkit.Check(t, err)
			var saves []string
			for _, gap := range regexp.MustCompile(`(1-0|0-1|1/2-1/2|\*)\s*\n\[`).FindAllIndex(data, 20) {
				saves = append(saves, string(data[:gap[0]])+strings.TrimSpace(string(data[gap[0]:gap[1]-1]))+string(data[len(bytes.TrimSpace(data)):]))
			}
			saves = append(saves, string(data))
			var copied bytes.Buffer
			inHall(t, func(h *hall) {
				h.follow("games.pgn", 0)
				for _, version := range saves {
					h.save("games.pgn", version[:len(version)/2]+"{")
					h.save("games.pgn", version)
				}
				testkit.Check(h, h.stop(nil))
				h.aired(saves)
				testkit.Check(h, Game{}.Export(&copied, new(testkit.Queue[node.Record](slices.Clone(h.plays[0].records)))))
			})
			ours, err := parse(copied.Bytes())
			testkit.Check(t, err)
			read := exec.CommandContext(t.Context(), reader, "-s", "--keepbroken", "--nomovenumbers", "-C")
			read.Stdin = bytes.NewReader(ours.text)
			out, err := read.Output()
			// It passes over games that have nothing but tags.
			if theirs := bytes.Count(out, []byte("[Result ")); err != nil || theirs != len(ours.games) && !ours.bare() || !bytes.Equal(copied.Bytes(), data) {
				t.Errorf("we count %d games, and pgn-extract %d: %v", len(ours.games), theirs, err)
			}
			t.Logf("%d games", len(ours.games))
		})
	}
}
