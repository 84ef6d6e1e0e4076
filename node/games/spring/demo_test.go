package spring

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func exported(round games.Round) ([]byte, error) {
	var demo bytes.Buffer
	err := Game{}.Export(&demo, round)
	return demo.Bytes(), err
}

func replayed(t testing.TB, demo []byte, speed float64) *fakePlay {
	t.Helper()
	var seat fakeSeat
	if err := (Game{}).Replay(t.Context(), bytes.NewReader(demo), speed, gametest.Seat(seat.open)); err != nil {
		t.Fatal(err)
	}
	return seat.play(t, 0)
}

func TestAnExportReplaysAsTheSameGameAtItsPace(t *testing.T) {
	body := bodyOf(broadcasts(7))
	demo := must(exported(wholeRound(body)))
	began := time.Now()
	play := replayed(t, demo, 40)
	if took := time.Since(began); took < 399*time.Second/30/40 {
		t.Errorf("400 frames at 40 times their pace took %v", took)
	}
	if !bytes.Equal(play.body(), body) || play.end != io.EOF || play.id[0] != 7 || !bytes.Equal(play.records[0].Data, springmsg.Head(version).Data) {
		t.Errorf("another game came back, with the end %v", play.end)
	}
}

func TestADemoHasItsSizeTimesAndStatistics(t *testing.T) {
	demo := must(springdemo.Unpack(must(exported(wholeRound(bodyOf(broadcasts(7))))), 1<<20)).Data
	var header struct {
		Script, Stream, GameTime, WallTime int32
		Statistics                         [8]int32
	}
	must(binary.Decode(demo[304:], le, &header))
	// The winner, two players of whom the second has sent its figures, and two teams without any.
	want := make([]byte, 1+2*20+2*4)
	want[0], want[1+20] = 1, 77
	if got := demo[352+header.Script+header.Stream:]; !bytes.Equal(got, want) || header.GameTime != 13 || header.WallTime != 13 ||
		header.Statistics != [8]int32{2, 40, 20, 2, 8, 80, 15, 1} {
		t.Errorf("got the header %+v and the statistics %v", header, got)
	}
}

// A versions is a file that keeps all that it has been.
type versions struct {
	io.Writer
	all [][]byte
}

func (*versions) CanEdit() bool { return true }

func (v *versions) Replace(version []byte) error {
	v.all = append(v.all, version)
	return nil
}

func TestAFileIsADemoAllThroughItsRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := bodyOf(broadcasts(7))
		round, file := roundOf(springmsg.Head(version), body, 1000, io.EOF), &versions{}
		must(0, Game{}.Export(file, roundFunc(func() (node.Record, error) {
			time.Sleep(time.Second)
			return round.Next()
		})))
		if n := len(file.all); n < 5 || !bytes.Equal(file.all[n-1], must(exported(wholeRound(body)))) {
			t.Fatalf("the last of %d versions is not what a pipe gets", n)
		}
		for i, demo := range file.all {
			if got := replayed(t, demo, math.Inf(1)).body(); len(got) < i*9000 || !bytes.HasPrefix(body, got) {
				t.Errorf("version %d has %d bytes, or not the game's", i, len(got))
			}
		}
	})
}

func TestAnIncompleteRoundExportsAsADemoOfItsStart(t *testing.T) {
	body := bodyOf(broadcasts(7))
	demo, err := exported(roundOf(springmsg.Head(version), body[:len(body)/2], 100, node.ErrIncomplete))
	play := replayed(t, demo, math.Inf(1))
	if !errors.Is(err, node.ErrIncomplete) || !bytes.HasPrefix(body, play.body()) || len(play.body()) < len(body)/2-500 {
		t.Errorf("got %d of %d bytes: %v", len(play.body()), len(body)/2, err)
	}
	wantError(t, play.end, "the demo ends before the game does")
}

func TestAnInterruptedReplayIsIncomplete(t *testing.T) {
	var seat fakeSeat
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	err := Game{}.Replay(ctx, bytes.NewReader(must(exported(wholeRound(bodyOf(broadcasts(7)))))), 1, gametest.Seat(seat.open))
	if !errors.Is(err, context.DeadlineExceeded) || seat.play(t, 0).end != err {
		t.Errorf("got %v, and the end %v", err, seat.play(t, 0).end)
	}
}

func TestABadDemoNamesThePlaceAndOpensNoPlay(t *testing.T) {
	packed := must(exported(wholeRound(bodyOf(broadcasts(7)))))
	demo := must(springdemo.Unpack(packed, 1<<20)).Data
	// Without its size, the stream goes on to the end of the file.
	demo = demo[:352+le.Uint32(demo[304:])+le.Uint32(demo[308:])]
	le.PutUint32(demo[308:], 0)
	for want, file := range map[string][]byte{
		"no Spring demo starts":           []byte("e4 e5"),
		"it cannot be unpacked":           packed[:len(packed)/2],
		"it is cut short":                 demo[:len(demo)-1],
		"message 200 is of no known kind": append(slices.Clone(demo), 0, 0, 0, 0, 1, 0, 0, 0, 200),
		"message 13 cannot be 1 bytes":    append(slices.Clone(demo), 0, 0, 0, 0, 1, 0, 0, 0, 13),
	} {
		err := Game{}.Replay(t.Context(), bytes.NewReader(file), 1, nil)
		wantError(t, err, want)
		wantError(t, err, "at byte ")
	}
}

// realDemos reads demos that are not ours to publish.
func realDemos(t *testing.T) map[string][]byte {
	demos := map[string][]byte{}
	for _, path := range testkit.Replays(t, "spring/*.sdfz") {
		demos[filepath.Base(path)] = must(os.ReadFile(path))
	}
	return demos
}

// simulated returns a demo's frames, its orders of every kind, and its Lua messages.
func simulated(file []byte) (messages [][]byte) {
	must(0, must(springdemo.Unpack(file, 1<<28)).Walk(func(_ time.Duration, m []byte) error {
		if slices.Contains([]byte{1, 2, 11, 12, 14, 15, 16, 26, 27, 36, 50, 54, 76}, m[0]) {
			messages = append(messages, m)
		}
		return nil
	}))
	return messages
}

func TestRealDemosKeepEveryFrameAndOrder(t *testing.T) {
	var sameGame [][]byte
	for name, file := range realDemos(t) {
		play := replayed(t, file, math.Inf(1))
		want := simulated(file)
		got := simulated(must(exported(roundOf(play.records[0], play.body(), 1009, io.EOF))))
		if !slices.EqualFunc(got, want, bytes.Equal) || play.end != io.EOF {
			t.Errorf("%s: %d of %d messages came out, with the end %v", name, len(got), len(want), play.end)
		}
		// Decoding redacts too, so the body itself is searched.
		for _, key := range []string{"hostip=", "hostport=", "autohost", "password="} {
			if bytes.Contains(bytes.ToLower(play.body()[:6+le.Uint32(play.body())]), []byte(key)) {
				t.Errorf("%s: the script still has %s", name, key)
			}
		}
		t.Logf("%s: %d frames, %d bytes in %d records", name, count(got, 1, 2), len(play.body()), len(play.records))
		if strings.HasPrefix(name, "test-game-") {
			sameGame = append(sameGame, play.body())
		}
	}
	slices.SortFunc(sameGame, bytes.Compare)
	for _, body := range sameGame {
		if !bytes.HasPrefix(sameGame[len(sameGame)-1], body) {
			t.Error("the players' and the server's demos of one game give different bodies")
		}
	}
}
