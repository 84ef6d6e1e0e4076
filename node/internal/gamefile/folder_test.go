package gamefile

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

type bench struct {
	*testing.T
	*Folder
	writes  int
	found   map[string]*File
	skipped []string
}

// The bench's files are written from epoch on, a second apart.
var epoch = time.Unix(1e9, 0)

func newBench(t *testing.T, include ...string) *bench {
	return &bench{T: t, Folder: NewFolder(Config{Root: t.TempDir(), Start: epoch, Include: include, History: LoadHistory(filepath.Join(t.TempDir(), "history"))}), found: map[string]*File{}}
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.Root, name) }

// game returns the start of a game that is unlike any other.
func game(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return strings.ReplaceAll(string(data), "\x00", "0")
}

// write gives each write a time of its own, and the folder too, however coarse the clock.
func (b *bench) write(name, data string) {
	b.Helper()
	b.must(os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	b.must(os.WriteFile(b.path(name), []byte(data), 0o600))
	b.writes++
	b.date(name, epoch.Add(time.Duration(b.writes)*time.Second))
	b.date(filepath.Dir(name), epoch.Add(time.Duration(b.writes)*time.Second))
}

func (b *bench) date(name string, at time.Time) { b.must(os.Chtimes(b.path(name), at, at)) }

// grow writes a file bit by bit, and returns the games that are found meanwhile.
func (b *bench) grow(name, data string) (games []string) {
	for i := range 20 {
		b.write(name, data[:len(data)*(i+1)/20])
		games = append(games, b.poll(1)...)
	}
	return games
}

func (b *bench) done(name string) { b.Done(b.found[name], b.found[name].Print()) }

func (b *bench) poll(times int) (games []string) {
	for range times {
		for _, n := range b.Poll() {
			name := filepath.ToSlash(strings.TrimPrefix(n.Path(), b.Root)[1:])
			switch b.found[name] = n.File; n.Kind {
			case Game:
				games = append(games, name)
			case Renamed:
				games = append(games, "to "+name)
			case Skipped:
				b.skipped = append(b.skipped, name)
			}
		}
	}
	return games
}

func (b *bench) equal(got []string, want ...string) {
	b.Helper()
	if !slices.Equal(got, want) {
		b.Fatalf("found %q, want %q", got, want)
	}
}

func (b *bench) finds(want ...string) {
	b.Helper()
	b.equal(b.poll(2*patience), want...)
}

func TestOnlyNewFilesAreFound(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"old", "growing", "truncated", "replaced", "renamed", "month/old", "state/journal"} {
		b.write(name, "an old game: "+name)
	}
	b.write("begun", "")
	b.Config.Skip, _ = os.Stat(b.path("state"))
	if old := b.SkipPresent(); len(old) != 6 {
		t.Fatalf("there are %d old files", len(old))
	}
	b.finds()

	b.write(".hidden", "x")
	b.write("state/more", "x")
	b.write("empty", "")
	b.write("reserved", strings.Repeat("\x00", 100_000))
	b.must(os.Rename(b.path("renamed"), b.path("month/kept")))
	_ = os.Symlink(b.Root, b.path("loop")) // not every user of Windows may
	b.finds()

	b.write("growing", "an old game: growing, and going on")
	b.write("z", "first")
	b.write("next/month/a", "second")
	b.write("begun", "third")
	b.write("truncated", "fourth")
	b.write(".new", "the fifth, which is longer")
	b.must(os.Rename(b.path(".new"), b.path("replaced")))
	b.write("reserved", "sixth"+strings.Repeat("\x00", 100_000))
	b.finds("growing", "z", "next/month/a", "begun", "truncated", "replaced", "reserved")

	b.write("z", "first, and being recorded")
	b.must(os.Rename(b.path("z"), b.path("y")))
	b.finds("to y")
	b.done("y")
	b.write("y", "first, and being recorded")
	b.finds()
	b.write("y", "first, and being recorded, and more")
	b.finds("y")
}

func TestOldGamesStayPrivateHoweverTheyComeBack(t *testing.T) {
	b, old := newBench(t), game(1, 100_000)
	b.write("month/old.rep", old)
	b.SkipPresent()
	away := filepath.Join(t.TempDir(), "away")
	b.must(os.Rename(b.Root, away))
	b.finds()
	b.must(os.Rename(away, b.Root))

	b.write("month/old.rep", old)
	b.write("copy.rep", old)
	b.write("never seen.rep", game(2, 1000))
	b.date("never seen.rep", epoch.Add(-time.Hour))
	b.finds()
	b.equal(b.grow("month/old.rep", old))
	b.equal(b.grow("synced.rep", old))
	b.write("month/old.rep", "a tag"+old[5:])
	b.finds()
	if !slices.Contains(b.skipped, "never seen.rep") {
		t.Errorf("only %q are named", b.skipped)
	}

	alike := old[:10_000] + game(3, 30_000)
	b.equal(b.grow("alike.rep", alike), "alike.rep")
	b.write("autosave.rep", alike)
	b.finds()
}

func TestChangeThatKeepsSizeAndTimeIsFound(t *testing.T) {
	b := newBench(t)
	for seed := range byte(3) {
		b.write("slot.rep", game(seed, 5000))
		if b.date("slot.rep", epoch.Add(-time.Hour)); seed == 0 {
			b.SkipPresent()
			continue
		}
		b.finds("slot.rep")
		b.done("slot.rep")
	}
}

func TestGameOnADriveWithASlowClockIsFound(t *testing.T) {
	b := newBench(t)
	b.start = epoch.Add(time.Hour)
	b.equal(b.grow("a.rep", game(1, 5000)), "a.rep")
}

func TestOnlyGamesAreFound(t *testing.T) {
	b := newBench(t)
	for i, name := range []string{"desktop.ini", "Thumbs.db", "~syncthing~a.rep.tmp", "a.rep.crdownload", "server.log", "$RECYCLE.BIN/a.rep"} {
		b.equal(b.grow(name, game(byte(i), 1000)))
	}
	b.write("notes.txt", "private")
	b.write("sync.tmp", game(10, 1000))
	b.finds()
	b.write("0.stats", game(11, 100))
	b.write("0.mvd", game(12, 10_000))
	b.finds("0.mvd")
	b.write("0.mvd.meta", game(13, 100))
	b.write("ranks.dat", game(14, 100))
	b.equal(b.grow("0.chat", game(15, 1000)))
	b.equal(b.grow("frags.json", game(16, 1000)))
	b.equal(b.grow("1.mvd.tmp", game(17, 1000)), "1.mvd.tmp")
	b.equal(b.grow("other.slp", game(18, 1000)), "other.slp")
	b.write("2.mvd", game(19, 1000))
	b.finds("2.mvd")

	b = newBench(t)
	b.equal(b.grow("game.jsonl", game(1, 1000)), "game.jsonl")
}

func TestIncludeSaysWhichFilesAreGames(t *testing.T) {
	patterns, err := ParsePatterns([]string{"*.LOG", "demos/*.mvd"})
	b := newBench(t, patterns...)
	b.must(err)
	for i, name := range []string{"deep/a.log", "a.mvd", "demos/a.MVD", "demos/a.txt"} {
		b.write(name, game(byte(i), 100))
	}
	b.finds("deep/a.log", "demos/a.MVD")
	b.equal(b.grow("b.log.tmp", game(9, 100)), "b.log.tmp")
	if _, err := ParsePatterns([]string{"[a"}); err == nil {
		t.Error("a malformed pattern is taken")
	}
}

func TestWorkIsBoundedAmongThousandsOfOldFiles(t *testing.T) {
	const files, polls = 3000, 100
	b := newBench(t)
	for i := range files {
		b.write(fmt.Sprintf("%d/%d.slp", i%12, i), "an old game")
	}
	b.SkipPresent()
	looks := 0
	b.lstat = func(path string) (fs.FileInfo, error) { looks++; return os.Lstat(path) }
	b.readDir = func(path string) ([]fs.DirEntry, error) {
		entries, err := os.ReadDir(path)
		looks += len(entries) / namesPerLook
		return entries, err
	}
	b.write("7/new.slp", "a game")
	b.equal(b.poll(2), "7/new.slp")

	b.write("0/0.slp", "new") // only the sweep sees a file that is truncated in place
	if found := b.poll(polls); len(found) != 1 || looks > polls*2*turnSize {
		t.Errorf("found %q with %d looks in %d polls", found, looks, polls)
	}
}

func TestOpenLeavesTheGameFree(t *testing.T) {
	b := newBench(t)
	b.write("game", "first")
	file, err := Open(b.path("game"))
	b.must(err)
	defer func() { b.must(file.Close()) }()
	b.write("game", "again")
	b.must(os.Rename(b.path("game"), b.path("final")))
	b.must(os.Remove(b.path("final")))
	got := make([]byte, 5)
	if _, err := file.ReadAt(got, 0); err != nil || string(got) != "again" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestShorterGameWithTheSameHeaderIsFound(t *testing.T) {
	b, header := newBench(t), game(1, 40_000)
	old := header + game(2, 20_000)
	b.write("longest.rep", header+game(3, 25_000))
	b.write("old.rep", old)
	b.SkipPresent()
	b.write("half a copy.rep", old[:50_000])
	b.finds()
	b.write("slot.rep", header+game(4, 9000))
	b.finds("slot.rep")
	b.done("slot.rep")
	b.write("slot.rep", header+game(5, 3000))
	b.finds("slot.rep")

	b.must(os.Remove(b.path("old.rep")))
	b.write("old.rep", old[:55_000])
	b.finds()
}

func TestCopyOfAnOldGameThatHasNotBeenReadStaysPrivate(t *testing.T) {
	b := newBench(t)
	for i := range 4 * printedAtOnce {
		b.write(fmt.Sprint(i, ".rep"), fmt.Sprint("the old game ", i))
	}
	b.SkipPresent()
	for i := range 10 {
		b.write(fmt.Sprint("copy", i, ".rep"), fmt.Sprint("the old game ", i))
		moved := fmt.Sprint(i+10, ".rep")
		b.must(os.Remove(b.path(moved)))
		b.write("back/"+moved, fmt.Sprint("the old game ", i+10))
	}
	b.write("new.rep", "the new game 1")
	b.finds("new.rep")
}

func TestSideFileBeforeTheFirstGameStaysPrivate(t *testing.T) {
	b := newBench(t)
	for i := range byte(2) {
		b.write(fmt.Sprint(i, ".mvd"), game(i, 5000))
		b.write(fmt.Sprint(i, ".lobby"), game(10+i, 100))
	}
	b.write("index.dat", game(20, 100))
	b.SkipPresent()
	b.write("index.dat", game(21, 200))
	b.write("2.lobby", game(22, 100))
	b.finds()
	b.write("2.mvd", game(23, 5000))
	b.finds("2.mvd")
}

func TestDownloadsStayPrivate(t *testing.T) {
	b := newBench(t)
	for i, name := range []string{"a.rep.crdownload", ".syncthing.a.rep.tmp", "~syncthing~a.rep.tmp"} {
		b.equal(b.grow(name, game(byte(i), 5000)))
		b.must(os.Rename(b.path(name), b.path("a.rep")))
		b.finds()
	}
	b.equal(b.skipped, "a.rep")
	b.write("a.rep", game(9, 5000))
	b.finds("a.rep")
}

func TestOldReplayThatIsTaggedStaysPrivate(t *testing.T) {
	b := newBench(t)
	for i, name := range []string{"tagged.rep", "paused.rep", "slot.rep"} {
		b.write(name, game(byte(i), 5000))
		b.date(name, epoch.Add(-time.Hour))
	}
	b.SkipPresent()
	b.write("tagged.rep", game(0, 5000)+"my best game")
	b.write("slot.rep", game(9, 6000))
	b.finds("slot.rep")
	var found []string
	for move := range growthSteps {
		b.write("paused.rep", game(1, 5100+100*move))
		found = append(found, b.poll(2*patience)...)
	}
	b.equal(found, "paused.rep")
}

func TestNoteJustBeforeTheFirstGameStaysPrivate(t *testing.T) {
	b := newBench(t)
	b.write("a.meta", "who plays")
	b.equal(b.poll(patience / 2))
	b.equal(b.grow("a.rep", game(1, 5000)), "a.rep")
	b.finds()

	b = newBench(t)
	b.write("short.rep", "1-0")
	if b.poll(1); len(b.LastPoll()) != 1 {
		t.Error("a short game is lost at the end")
	}
}

func TestCopyStaysPrivateWhereGamesGrow(t *testing.T) {
	b := newBench(t)
	b.equal(b.grow("1.rep", game(1, 5000)), "1.rep")
	b.write("copy.rep", game(2, 50_000))
	b.finds()
	b.equal(b.skipped, "copy.rep")

	b.write("slow.rep", game(3, 100))
	b.finds()
	b.write("slow.rep", game(3, 200))
	b.finds("slow.rep")
	b.write("buffered.rep", "")
	b.finds()
	b.write("buffered.rep", game(4, 5000))
	b.finds("buffered.rep")
}

func TestReplayOfAnEarlierDayStaysPrivate(t *testing.T) {
	b := newBench(t) // on 9 September 2001
	slippi := func(seed byte, day string) string {
		return game(seed, 5000) + "U\x08metadata{U\x07startAtSU\x14" + day + "T07:52:59Z}}"
	}
	b.write("Game_20010601T120000.slp", game(1, 5000))
	b.write("duel 2001-06-01.slp", game(2, 5000))
	b.write("final.slp", slippi(3, "2001-06-01"))
	b.finds()
	if len(b.skipped) != 3 {
		t.Errorf("only %q are named", b.skipped)
	}
	games := []string{"Game_20010908T230000.slp", "2001-09-09_engine_2000-01-01.slp", "20000101.slp"}
	for i, name := range games {
		b.write(name, game(byte(10+i), 5000))
	}
	b.write("today.slp", slippi(4, "2001-09-09"))
	b.finds(append(games, "today.slp")...)
	b.equal(b.grow("Game_19991231T000000.slp", game(20, 5000)), "Game_19991231T000000.slp") // a console's clock
}

func TestSideFileLongBeforeTheFirstGameStaysPrivate(t *testing.T) {
	b := newBench(t)
	b.write("a.lobby", strings.Repeat("who plays\n", 1000))
	b.write("b.lobby", "and their passwords")
	b.write("a.bin", game(1, 200))
	b.equal(b.poll(10 * patience))
	b.equal(b.grow("a.xyz", game(2, 5000)), "a.xyz")
	b.write("b.bin", game(3, 200))
	b.finds()
	if len(b.skipped) != 4 {
		t.Errorf("%q are named", b.skipped)
	}
}

func TestGamesOfAnUnknownKindMayBeWrittenInOneGo(t *testing.T) {
	b := newBench(t)
	b.write("1.xyz", game(1, noteSize))
	b.finds("1.xyz")

	b = newBench(t)
	b.write("1.xyz", game(1, 500))
	b.finds()
	b.write("2.xyz", game(2, 500))
	b.finds("1.xyz", "2.xyz")
}
