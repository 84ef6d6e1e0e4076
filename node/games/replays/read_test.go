package replays

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func read(file string) (*games.Replay, error) { return Read(strings.NewReader(file)) }

// checkPromises checks what holds of every replay.
func checkPromises(t *testing.T, r *games.Replay, file []byte) {
	t.Helper()
	var all []byte
	var before time.Duration
	for i, record := range r.Records {
		if len(record.Data) == 0 || len(record.Data) > blocks.MaxRecord || record.Time < before || record.Time > blocks.MaxPlayTime {
			t.Fatalf("record %d has %d bytes at %v, after one at %v", i, len(record.Data), record.Time, before)
		}
		all, before = append(all, record.Data...), record.Time
	}
	for _, rewrite := range r.Rewrites {
		if rewrite.Section != node.Rewrite || rewrite.Time != before || copy(all[rewrite.Offset:], rewrite.Data) != len(rewrite.Data) {
			t.Fatalf("%+v is no rewrite at the end of %d bytes", rewrite, len(all))
		}
	}
	if r.Format.Name != "spring" && !bytes.Equal(all, file) {
		t.Fatalf("the records join into %d bytes that are not the file's %d", len(all), len(file))
	}
	if r.FirstFrame < 0 || r.FirstFrame > len(r.Records) {
		t.Fatalf("the first frame is record %d of %d", r.FirstFrame, len(r.Records))
	}
}

func TestRecordsAreAtTheGamesPace(t *testing.T) {
	demo, messages := springSample()
	growing := slippiSample()
	growing[0].data = slippiMagic + be(0) + growing[0].data[15:]
	unfinished := growing[:3]
	for _, c := range []struct {
		format, file string
		want         []part
		firstFrame   int
	}{
		{"spring", packed(demo), messages, 2},
		{"spring", demo, messages, 2},
		{"spring", springDemo(springMessage(0, "\x34")), []part{{0, "\x34"}}, 1},
		{"slippi", joined(slippiSample()), growing, 1},
		{"slippi", joined(unfinished), unfinished, 1},
		{"faf", joined(fafSample()), fafSample(), 1},
		{"quakeworld", joined(quakeWorldSample()), quakeWorldSample(), 1},
	} {
		r, err := read(c.file)
		if err != nil {
			t.Fatalf("%s: %v", c.format, err)
		}
		var got []part
		for _, record := range r.Records {
			got = append(got, part{record.Time.Milliseconds(), string(record.Data)})
		}
		if r.Format.Name != c.format || r.FirstFrame != c.firstFrame || !slices.Equal(got, c.want) {
			t.Errorf("got %s from record %d: %#v\nwant %s from record %d: %#v", r.Format.Name, r.FirstFrame, got, c.format, c.firstFrame, c.want)
		}
	}
}

func TestDamageIsNamedByItsOffset(t *testing.T) {
	demo, _ := springSample()
	slippi, faf, quake := joined(slippiSample()), joined(fafSample()), joined(quakeWorldSample())
	for _, c := range []struct{ file, want string }{
		{demo[:370], "at byte 360, it is cut short"},
		{packed(demo[:370]), "once unpacked, at byte 360, it is cut short"},
		{packed(demo)[:len(packed(demo))-3], "it cannot be unpacked"},
		{springdemo.Magic + le(4, 6) + demo[20:], "at byte 16, its version is 6, and only 5"},
		{demo[:20] + le(4, 8) + demo[24:], "at byte 20, a header of 8 bytes"},
		{springDemo(springMessage(float32(math.NaN()), "\x02")), "at byte 360, a message has no sensible time"},
		{springDemo(springMessage(1e6, "\x02")), "over 24 hours"},
		{slippi[:30], "at byte 30, it is cut short"},
		{slippi[:len(slippi)-2], "cut short in its metadata"},
		{slippi[:26] + "\x99" + slippi[27:], "at byte 26, event 0x99"},
		{faf[:19], "at byte 0, it is cut short in a string"},
		{faf + "\x05\x02\x00", "command 5 cannot be 2 bytes long"},
		{quake[:len(quake)-1], "it is cut short"},
		{quake + "\x00\x07", "unknown kind 7"},
	} {
		_, err := read(c.file)
		if err == nil || errors.Is(err, ErrUnknownFormat) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "at byte ") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestForeignFilesAreUnknown(t *testing.T) {
	for _, file := range []string{"", "e4 e5", packed("e4 e5"), "\x1f\x8b", "\x00\x06" + blob("\x0bNOPE")} {
		if _, err := read(file); !errors.Is(err, ErrUnknownFormat) {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func TestAFailedReadIsNotDamage(t *testing.T) {
	broken := errors.New("broken")
	for _, size := range []int{0, 2 * headSize} {
		_, err := Read(io.MultiReader(strings.NewReader(fafstream.Magic+string(make([]byte, size))), iotest.ErrReader(broken)))
		if !errors.Is(err, broken) {
			t.Errorf("after %d bytes: got %v", size, err)
		}
	}
}

func TestUnpackingIsBounded(t *testing.T) {
	bomb := []byte(packed(string(make([]byte, 1<<20))))
	if _, err := springdemo.Unpack(bomb, 1<<20-1); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
	if _, err := springdemo.Unpack(bomb, 1<<20); err != nil {
		t.Error(err)
	}
}

func TestAHugeFrameIsSplit(t *testing.T) {
	file := joined(quakeWorldSample()) + "\x01\x06" + blob(string(make([]byte, blocks.MaxRecord+1)))
	r, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	checkPromises(t, r, []byte(file))
}

func TestRealReplays(t *testing.T) {
	for _, path := range testkit.Replays(t, "*/*") {
		if filepath.Ext(path) == ".pgn" { // it has no pace
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			r, err := Read(bytes.NewReader(file))
			if err != nil {
				t.Fatal(err)
			}
			checkPromises(t, r, file)
			if r.Format.Name != filepath.Base(filepath.Dir(path)) || r.FirstFrame == 0 || r.FirstFrame == len(r.Records) {
				t.Fatalf("read as %s, with the first frame in record %d of %d", r.Format.Name, r.FirstFrame, len(r.Records))
			}
			frames := r.Records[r.FirstFrame:]
			length := frames[len(frames)-1].Time - frames[0].Time
			t.Logf("%d records over %v, from %v", len(frames), length, frames[0].Time)
			if pace := float64(len(frames)) / length.Seconds(); length > time.Second && (pace < 1 || pace > 100) {
				t.Errorf("no game has %.1f frames a second", pace)
			}
		})
	}
}

func fuzz(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if r, err := Read(bytes.NewReader(file)); err == nil {
			checkPromises(t, r, file)
		} else if !strings.Contains(err.Error(), "at byte ") {
			t.Fatalf("the error names no offset: %v", err)
		}
	})
}

func FuzzSpring(f *testing.F) {
	demo, _ := springSample()
	fuzz(f, demo, packed(demo))
}

func FuzzSlippi(f *testing.F)     { fuzz(f, joined(slippiSample())) }
func FuzzFAF(f *testing.F)        { fuzz(f, joined(fafSample())) }
func FuzzQuakeWorld(f *testing.F) { fuzz(f, joined(quakeWorldSample())) }
