package chess

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func three(plies int) string {
	return board(1, 1, plies, "*") + board(1, 2, 3, "*") + board(1, 3, plies/2, "*")
}

// styles are ways in which programs write the same games.
var styles = map[string]func(string) string{
	"plain":        func(s string) string { return s },
	"windows":      func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"old mac":      strings.NewReplacer("\n", "\r").Replace,
	"no last line": strings.TrimSpace,
	"quotes":       strings.NewReplacer("Black 1", `Black "the [first]" \\`).Replace,
	"latin-1":      encoded(charmap.Windows1252, "Müller"),
	"shift-jis":    encoded(japanese.ShiftJIS, "表ボマ"),
	"utf-16":       encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "Müller"),
	"utf-16 be":    encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "表"),
}

func encoded(e encoding.Encoding, name string) func(string) string {
	return func(s string) string {
		s, _ = e.NewEncoder().String(strings.ReplaceAll(s, "White 1", name))
		return s
	}
}

func TestNoStartOfASavePassesForOne(t *testing.T) {
	for name, style := range styles {
		last, err := parse([]byte(style(three(4))))
		if err != nil || last.checkEnd(nil) != nil || len(last.games) != 3 {
			t.Fatalf("%s: %v", name, err)
		}
		for _, next := range []string{three(5), three(5)[:len(three(5))-len(board(1, 3, 2, "*"))] + board(1, 3, 3, "1/2-1/2")} {
			whole := []byte(style(next))
			for cut := range whole {
				if s, err := parse(whole[:cut]); err == nil && s.checkEnd(last) == nil && !s.mayBePartOf(last) {
					t.Fatalf("%s: this passes:\n%q", name, whole[:cut])
				} else if d, is := err.(*damage); is && d.foreign {
					t.Fatalf("%s: cut at %d, it is foreign: %v", name, cut, err)
				}
			}
		}
	}
}

func TestEveryStyleAirsAsItWasSaved(t *testing.T) {
	for name, style := range styles {
		t.Run(name, func(t *testing.T) {
			inHall(t, func(h *hall) {
				h.follow("games.pgn", 0)
				var want []string
				for plies := range 3 {
					version := style(three(plies))
					h.save("games.pgn", version[:len(version)-9])
					h.save("games.tmp", version)
					testkit.Check(h, os.Rename(h.path("games.tmp"), h.path("games.pgn")))
					time.Sleep(time.Second)
					want = append(want, version)
				}
				testkit.Check(h, h.stop(nil))
				h.aired(want)
			})
		})
	}
}

func TestASaveThatIsCaughtHalfWrittenNeverAirs(t *testing.T) {
	inHall(t, func(h *hall) {
		h.follow("games.pgn", 0)
		h.save("games.pgn", three(2))
		for _, part := range []string{"", board(1, 1, 3, "*"), strings.TrimSpace(three(3)), three(3)[:99] + string(make([]byte, 99))} {
			h.save("games.pgn", part)
			time.Sleep(patience / 2)
			h.save("games.pgn", three(2))
		}
		h.save("games.pgn", three(3))
		h.save("games.pgn", three(4)[:300])
		time.Sleep(time.Minute)
		testkit.WantError(h, h.stop(nil), node.ErrIncomplete, "games.pgn is not whole", "at line 18")
		h.aired([]string{three(2), three(3)})
	})
}

func TestAWriterThatStallsIsWaitedFor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells of this process's own files")
	}
	inHall(t, func(h *hall) {
		h.follow("games.pgn", 0)
		old := three(4)
		next := strings.ReplaceAll(old, "01:59", "01:58")
		h.save("games.pgn", old)
		file, err := os.OpenFile(h.path("games.pgn"), os.O_WRONLY, 0)
		testkit.Check(h, err)
		for _, half := range []string{next[:len(next)/2], next[len(next)/2:]} { // over the old bytes, so the mixture is good PGN
			_, err = io.WriteString(file, half)
			testkit.Check(h, err)
			time.Sleep(time.Second)
		}
		h.aired([]string{old})
		time.Sleep(patience) // some never close it
		_, err = file.WriteAt([]byte(three(6)), 0)
		time.Sleep(time.Second)
		h.aired([]string{old, next, three(6)})
		testkit.Check(h, err)
		testkit.Check(h, file.Close())
		testkit.Check(h, h.stop(nil))
	})
}

func TestBoardsMayBeTakenAwayAndStarsLeftOut(t *testing.T) {
	inHall(t, func(h *hall) {
		h.follow("games.pgn", 0)
		two := func(plies int) string { return board(1, 1, plies, "*") + board(1, 2, 3, "*") }
		for _, version := range []string{three(2), two(3), two(4), board(1, 1, 5, "*")} {
			h.save("games.pgn", version)
		}
		testkit.Check(h, h.stop(nil))
		h.follow("bare.pgn", 0)
		bare := func(plies int) string { return strings.Replace(board(2, 1, plies, "*"), "*\n\n", "\n", 1) }
		for plies := range 3 {
			h.save("bare.pgn", bare(plies+1))
		}
		testkit.Check(h, h.stop(nil))
		h.aired([]string{three(2), two(4), board(1, 1, 5, "*")}, []string{bare(2), bare(3)})
	})
}

func TestAFileIsOneRoundUntilTheNextTakesItsPlace(t *testing.T) {
	inHall(t, func(h *hall) {
		h.follow("games.pgn", 0)
		first := []string{board(1, 1, 2, "*"), board(9, 9, 2, "*"), board(1, 1, 9, "1-0"), board(1, 1, 9, "0-1"), board(1, 1, 9, "0-1") + board(2, 1, 1, "1-0")}
		for _, version := range append(first, board(3, 1, 0, "*")+board(3, 2, 0, "*")) {
			h.save("games.pgn", version)
			time.Sleep(2 * breakTime)
		}
		testkit.Check(h, h.stop(nil))
		h.follow("games.pgn", time.Second) // and it does not air twice
		time.Sleep(time.Minute)
		testkit.Check(h, h.stop(nil))
		if h.aired(first, []string{board(3, 1, 0, "*") + board(3, 2, 0, "*")}); h.plays[0].end != io.EOF {
			h.Errorf("the first round ends with %v", h.plays[0].end)
		}
	})
}

func TestARestartGoesOnWithTheRound(t *testing.T) {
	for _, name := range []string{"games.pgn", ""} {
		inHall(t, func(h *hall) {
			h.put("games.pgn", three(1), 0)
			h.follow(name, 0)
			time.Sleep(3 * time.Second)
			testkit.WantError(h, h.stop(node.ErrMayResume), node.ErrIncomplete, "resumes")
			h.put("games.pgn", three(2), time.Hour)
			h.follow(name, 0)
			time.Sleep(3 * time.Second)
			testkit.WantError(h, h.stop(node.ErrMayResume), node.ErrIncomplete, "resumes")
			h.save("games.pgn", board(2, 1, 1, "1-0"))
			h.follow(name, 0)
			time.Sleep(3 * time.Second)
			testkit.Check(h, h.stop(node.ErrMayResume))
			if name != "" {
				h.aired([]string{three(1), three(2)}, []string{board(2, 1, 1, "1-0")})
				testkit.WantError(h, h.plays[0].end, h.plays[0].end, "replaced before")
			} else {
				h.aired([]string{three(1), three(2)})
			}
		})
	}
}

func TestAFoldersBoardsAreOneRound(t *testing.T) {
	inHall(t, func(h *hall) {
		h.put("last-year/games.pgn", three(9), 365*24*time.Hour)
		h.put("this-morning.pgn", board(7, 1, 9, "1-0")+board(7, 2, 9, "0-1"), time.Minute)
		h.put("board-10.pgn", styles["utf-16"](board(2, 10, 1, "*")), time.Hour)
		h.put("board-2.pgn", strings.TrimSpace(board(2, 2, 1, "*")), time.Hour)
		h.follow("", 0)
		time.Sleep(5 * time.Second)
		h.aired()
		h.put("restored.pgn", board(8, 1, 9, "1-0"), time.Hour)
		h.put("notes.txt", board(8, 2, 9, "*"), 0)
		h.save("board-2.pgn", strings.TrimSpace(board(2, 2, 2, "1-0")))
		h.save("tmp123.pgn", board(2, 10, 2, "0-1"))
		testkit.Check(h, os.Rename(h.path("tmp123.pgn"), h.path("board-10.pgn")))
		time.Sleep(3 * time.Second)
		h.save("board-3.pgn", board(3, 1, 1, "*"))
		time.Sleep(correctionTime)
		h.aired(
			[]string{board(2, 2, 2, "1-0") + board(2, 10, 1, "*"), board(2, 2, 2, "1-0") + board(2, 10, 2, "0-1")},
			[]string{board(3, 1, 1, "*")})
		if h.plays[0].Name != joinedName || h.plays[0].end != io.EOF || h.plays[1].end != nil {
			h.Errorf("%s ends with %v, and the next with %v", h.plays[0].Name, h.plays[0].end, h.plays[1].end)
		}
		testkit.Check(h, h.stop(nil))
	})
}

func TestSectionsAreOneRoundEachUpToTheHostsLimit(t *testing.T) {
	inHall(t, func(h *hall) {
		section := func(n, plies int, result string) {
			h.put(fmt.Sprint("section-", n, ".pgn"), board(n+1, 1, plies, result)+board(n+1, 2, 2, result), 0)
		}
		h.follow("", 0)
		for plies := range 2 {
			for n := range lane.MaxLive {
				section(n, plies, "*")
			}
			time.Sleep(3 * time.Second)
		}
		section(7, 3, "1-0")
		for n := range 2 { // the first takes the place of the one that is over, and the second waits
			section(lane.MaxLive+n, 1, "*")
			time.Sleep(3 * time.Second)
		}
		h.mu.Lock()
		before := len(h.plays)
		h.mu.Unlock()
		section(8, 3, "1-0")
		time.Sleep(3 * time.Second)
		testkit.Check(h, h.stop(nil))
		cut := slices.DeleteFunc(slices.Clone(h.plays), func(p *play) bool { return p.end == io.EOF })
		if before != lane.MaxLive+1 || len(h.plays) != lane.MaxLive+2 || len(cut) > 0 {
			h.Errorf("there are %d rounds and then %d, of which %d are not whole", before, len(h.plays), len(cut))
		}
	})
}

func TestBoardsFilesThatAreUsedAgainStartTheNextRound(t *testing.T) {
	for _, rest := range []time.Duration{breakTime, correctionTime + breakTime} {
		inHall(t, func(h *hall) {
			h.follow("", 0)
			h.put("board-1.pgn", board(1, 1, 9, "1-0"), 0)
			h.save("board-2.pgn", board(1, 2, 9, "0-1"))
			time.Sleep(rest)
			for plies := range 2 {
				h.save("board-1.pgn", board(2, 1, plies, "*"))
				time.Sleep(3 * time.Second)
			}
			h.save("board-2.pgn", board(2, 2, 1, "*"))
			time.Sleep(3 * time.Second)
			testkit.Check(h, h.stop(nil))
			h.aired(
				[]string{board(1, 1, 9, "1-0") + board(1, 2, 9, "0-1")},
				[]string{board(2, 1, 0, "*"), board(2, 1, 1, "*"), board(2, 1, 1, "*") + board(2, 2, 1, "*")})
		})
	}
}

func TestANewFileMayHaveTheNameOfOneThatWasPutAway(t *testing.T) {
	inHall(t, func(h *hall) {
		h.follow("", 0)
		next := board(2, 1, 1, "*") + board(2, 2, 1, "*")
		h.save("games.pgn", three(1))
		time.Sleep(time.Minute)
		testkit.Check(h, os.Rename(h.path("games.pgn"), h.path("round-1.pgn")))
		time.Sleep(time.Minute)
		h.save("games.pgn", next)
		h.save("round-1.pgn", three(2))
		time.Sleep(time.Minute)
		testkit.Check(h, h.stop(nil))
		h.aired([]string{three(1), three(2)}, []string{next})
	})
}

func TestTheSaveAfterAVoidStartsTheRemake(t *testing.T) {
	for _, name := range []string{"games.pgn", ""} {
		inHall(t, func(h *hall) {
			h.follow(name, 0)
			h.save("games.pgn", three(1))
			time.Sleep(time.Minute)
			h.aired([]string{three(1)})
			h.plays[0].void.Store(true)
			time.Sleep(time.Minute)
			h.save("games.pgn", three(2))
			h.save("games.pgn", three(3))
			testkit.Check(h, h.stop(nil))
			h.aired([]string{three(1)}, []string{three(2), three(3)})
		})
	}
}

func TestGamesThatAreSavedTwiceAirOnce(t *testing.T) {
	inHall(t, func(h *hall) {
		h.follow("", 0)
		both := func(plies int) string { return board(1, 1, plies, "*") + board(1, 2, 3, "*") }
		for plies := range 2 {
			h.put("round-1/game-1.pgn", board(1, 1, plies, "*"), 0)
			h.put("round-1/game-2.pgn", board(1, 2, 3, "*"), 0)
			h.save("round-1/games.pgn", both(plies))
			time.Sleep(time.Minute)
		}
		h.save("round-1/games - Copy.pgn", both(1))
		time.Sleep(time.Minute)
		h.aired([]string{both(0), both(1)})
		h.save("round-1/game-1.pgn", board(1, 1, 2, "*")) // the file that has all is no longer kept up
		time.Sleep(time.Minute)
		h.aired([]string{both(0), both(1)}, []string{board(1, 1, 2, "*")})
		testkit.Check(h, h.stop(nil))
	})
}

func TestForeignFilesAreRefusedByTheirLine(t *testing.T) {
	inHall(t, func(h *hall) {
		h.put("games.pgn", "\n\n<html>", 0)
		h.follow("games.pgn", 0)
		time.Sleep(time.Second)
		testkit.WantError(h, h.stop(nil), node.ErrInvalid, "games.pgn", "at line 3")
		for text, want := range map[string]string{
			"": "at line 1, it ends without a game", "[Event \"x\"]\n\n1. e4 {oops": "at line 3, a comment", "[Event \"x\"]\n[White x]": "at line 2, a tag",
			"[Event \"x\"]\n\n1. e4\n": "at line 3, it ends before", strings.Repeat(" ", 8<<20+1): "limit",
		} {
			testkit.WantError(h, Game{}.Replay(h.Context(), strings.NewReader(text), 1, h), node.ErrInvalid, want)
		}
		testkit.Check(h, Game{}.Replay(h.Context(), strings.NewReader(three(2)), 1, h))
		h.aired([]string{three(2)})
	})
}

func FuzzPGN(f *testing.F) {
	for _, style := range styles {
		f.Add([]byte(style(three(2))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := parse(data)
		if err == nil {
			if err = s.checkEnd(nil); s.mayBePartOf(s) {
				t.Fatal("a save may be a part of itself")
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), "at line ") {
			t.Fatalf("the error names no line: %v", err)
		}
	})
}
