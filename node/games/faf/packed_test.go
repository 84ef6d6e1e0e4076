package faf

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

const zstdLine = `{"featured_mod":"coop","uid":7,"launched_at":1.5E9,"compression":"zstd"}` + "\n"

func inZstd(replay string) string { return string(zstd.EncodeTo([]byte(zstdLine), []byte(replay))) }

func inQt(replay string) string {
	packed := bytes.NewBufferString("size")
	w := zlib.NewWriter(packed)
	_, _ = io.WriteString(w, replay)
	_ = w.Close()
	return `{"featured_mod":"faf","compression":null,"uid":"none"}` + "\n" + base64.StdEncoding.EncodeToString(packed.Bytes()) + "\r\n"
}

func TestPackedFileIsWholeOnlyWithTheGamesEnd(t *testing.T) {
	for _, pack := range []func(string) string{inZstd, inQt} {
		for body, whole := range map[string]bool{step + end: true, step: false} {
			seat, closed := fakeSeat(nil)
			err := Game{}.Replay(t.Context(), strings.NewReader(pack(head+body)), 1e6, seat)
			if p := receive(t, closed); p.body != body || (p.closedWith == nil) != whole || errors.Is(err, node.ErrIncomplete) == whole {
				t.Errorf("got %+v and %v", p, err)
			}
			replay, err := Packed.Load(strings.NewReader(pack(head + body)))
			if check(t, err); (replay.Short == nil) != whole || string(replay.Records[0].Data) != head {
				t.Errorf("got %+v", replay)
			}
		}
	}
}

func TestDamagedPackedFileIsRefused(t *testing.T) {
	bad := []string{"{no}\n", `{"compression":"lz4"}` + "\nx", "{}\n!!!!", zstdLine + "not zstd", inZstd("no replay"), inQt(head + step[:3])}
	for _, file := range []string{inZstd(head + end), strings.TrimSpace(inQt(head + end))} {
		for n := range len(file) {
			bad = append(bad, file[:n])
		}
	}
	for _, file := range bad {
		if err := (Game{}).Replay(t.Context(), strings.NewReader(file), 1, nil); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), "at byte ") {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func TestBombIsRefused(t *testing.T) {
	const size = 1 << 16
	for _, pack := range []func(string) string{inZstd, inQt} {
		bomb := []byte(pack(string(make([]byte, size))))
		if _, _, err := unpack(bomb, size-1); err == nil || !strings.Contains(err.Error(), "the limit") {
			t.Errorf("got %v", err)
		}
		_, _, err := unpack(append(bomb, '\n'), size)
		check(t, err)
	}
}

func TestPackedFileTellsWhatTheRoundKnows(t *testing.T) {
	_, meta, err := unpack([]byte(inZstd("")), maxReplay)
	check(t, err)
	played := strings.Replace(head, "map", "Replay v1.9\r\n/maps/setons.v0002/a.scmap", 1) + step + step
	file, err := pack([]byte(played+end), meta.details())
	check(t, err)
	want := metadata{"zstd", 7, "ann", "setons.v0002", "coop", 1.5e9, 1.5e9 + 0.2, true}
	if replay, got, err := unpack(file, maxReplay); err != nil || got != want || string(replay) != played+end {
		t.Errorf("got %+v, %v", got, err)
	}

	var out bytes.Buffer
	err = games.WritingTo(Game{}, "x.FAFreplay").(games.Exporter).Export(&out, finishedRound(node.ErrIncomplete, played, order[:4]))
	if replay, got, _ := unpack(out.Bytes(), maxReplay); err != node.ErrIncomplete || got.Complete || got.Mod != usualMod || string(replay) != played {
		t.Errorf("of an incomplete round: got %+v, %v", got, err)
	}
}

func TestRealPackedFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(os.Getenv("DELAYCAST_FAFREPLAYS"), "*.fafreplay"))
	if check(t, err); len(paths) == 0 {
		t.Skip("set DELAYCAST_FAFREPLAYS to a folder of .fafreplay files, each perhaps with its .scfareplay")
	}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		check(t, err)
		replay, meta, err := load(bytes.NewReader(file))
		if err != nil || !Packed.Is(file[:min(len(file), 4096)]) {
			t.Errorf("%s is not read: %v", path, err)
			continue
		}
		if bare, err := os.ReadFile(strings.TrimSuffix(path, Packed.Extension) + Format.Extension); err == nil && !bytes.Equal(bare, replay) {
			t.Errorf("%s differs from its .scfareplay", path)
		}
		file, err = pack(replay, meta.details())
		check(t, err)
		again, ours, err := unpack(file, maxReplay)
		if err != nil || !bytes.Equal(again, replay) || ours.ID != meta.ID || ours.Mod != meta.Mod || ours.Map == "" {
			t.Errorf("%s: %+v became %+v: %v", path, meta, ours, err)
		}
		t.Logf("%s: %+v became %+v", filepath.Base(path), meta, ours)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte(inZstd(head + step + end)))
	f.Add([]byte(inQt(head + step)))
	f.Fuzz(func(t *testing.T, file []byte) {
		replay, meta, err := load(bytes.NewReader(file))
		if err != nil {
			if !strings.Contains(err.Error(), " byte ") {
				t.Errorf("%v names no place", err)
			}
			return
		}
		check(t, blocks.CheckDetails(meta.details()))
		file, err = pack(replay, meta.details())
		check(t, err)
		if again, _, err := unpack(file, maxReplay); err != nil || !bytes.Equal(again, replay) {
			t.Errorf("packed again, it gives %q, %v", again, err)
		}
	})
}
