package browser

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
)

func quick(players ...string) node.Settings {
	return node.Settings{Players: players, Delay: time.Second, Interval: 100 * time.Millisecond}
}

func TestReplaysCanBeSavedAfterwards(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", quick("[ZZ] bob", "alice"))
	play(t, ticketOf(t, m, "alice"), "Spiel_Ä.slp", "e4")
	play(t, ticketOf(t, m, "[ZZ] bob"), "", "d4")
	play(t, ticketOf(t, m, "alice"), "run.exe", "c4")
	must(t, c.CloseMatch("final"))

	b.open(c.server.Process().PublicURL + "?match=final")
	b.shows(".hero", "Over")
	b.until(`$$("[aria-label=Rounds] li > .grow").map((e) => e.textContent).join() === "Round 2 of alice,Round 1 of [ZZ] bob,Round 1 of alice"`)
	b.isSound()
	for _, file := range [][3]string{{"1 of alice", "Spiel_Ä.slp", "e4"}, {"1 of [ZZ] bob", "[ZZ] bob-001.replay", "d4"}, {"2 of alice", "run.exe.bin", "c4"}} {
		if got := b.saves("Replay of Round "+file[0], file[1]); string(got) != file[2] {
			t.Errorf("%s holds %q", file[1], got)
		}
	}

	b.open(c.server.SignInURL())
	b.press("final")
	if got := b.saves("Replay of Round 1 of alice", "Spiel_Ä.slp"); string(got) != "e4" {
		t.Errorf("the replay holds %q", got)
	}
	archive, err := os.ReadFile(m.ArchiveFile("alice", 1))
	must(t, err)
	if !bytes.Equal(b.saves("Archive of Round 1 of alice", "final-alice-1.dcast"), archive) {
		t.Error("the archive differs")
	}
	b.isSound()
	b.press("Delete…")
	all := b.saves("Download all", "final.zip")
	z, err := zip.NewReader(bytes.NewReader(all), int64(len(all)))
	must(t, err)
	var names []string
	for _, file := range z.File {
		names = append(names, strings.TrimPrefix(file.Name, "final/"))
	}
	if got := strings.Join(names, ","); got != "archive/[ZZ] bob-1.dcast,replays/[ZZ] bob/001.replay,archive/alice-1.dcast,replays/alice/001-Spiel_Ä.slp,archive/alice-2.dcast,replays/alice/002-run.exe.bin" {
		t.Errorf("the zip file holds %s", got)
	}
	b.press("Delete for good")
	b.shows("main", "There is no match yet")
	if left, _ := os.ReadDir(filepath.Join(c.dir, "replay-cache")); len(left) > 0 {
		t.Errorf("%d replays outlast their match", len(left))
	}
}

func TestSpectatorsPageSaysHowItEnded(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", quick("alice"))
	alice := record(t, m, "alice", "e4")
	ends := func(server *web.Server, how web.Ending, words string) {
		t.Helper()
		b.until(`$("[aria-label=Playback]")`)
		server.End(how)
		must(t, server.Close())
		b.shows(".hero", words)
		b.until(`await new Promise((wake) => setTimeout(wake, 1500)) ?? (!$("[role=alert]") && !$(".stale") && $(".hero").textContent.includes(%q))`, words)
		b.isSound()
	}
	spectator, server := watch(t, m.WatchTicket())
	view(t, spectator)
	b.open(server.Process().URL)
	b.shows(".hero", "On air")
	ends(server, web.EndedWhole, "OverWhat you watched is whole")

	spectator, server = watch(t, m.WatchTicket())
	view(t, spectator)
	b.open(server.SignInURL())
	b.shows(".hero", "On air")
	must(t, alice.recorder.CloseWithError(errors.New("the game crashed")))
	b.shows(".hero", "Cut short")
	b.shows("[aria-label=Rounds]", "Part of this game was lost")
	b.until(`!/block|\/ip4/.test(document.body.textContent)`)
	ends(server, web.EndedIncomplete, "Cut shortPart of the game was lost")
}
