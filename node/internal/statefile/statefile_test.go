package statefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/pb"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var state = &pb.MatchState{Secret: []byte("secret"), Seats: []*pb.Seat{{Name: "ann"}}}

func saved(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "state")
	check(t, Save(path, state))
	file, err := os.ReadFile(path)
	check(t, err)
	return file
}

func load(t *testing.T, dir string, file []byte) (*pb.MatchState, error) {
	path, m := filepath.Join(dir, "state"), &pb.MatchState{}
	check(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, file, 0o600)))
	return m, Load(path, m)
}

func summed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))
}

func TestStateFile(t *testing.T) {
	dir, file := t.TempDir(), saved(t)
	if err := Load(filepath.Join(dir, "state"), &pb.MatchState{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	if got, err := load(t, dir, file); err != nil || !proto.Equal(got, state) {
		t.Errorf("got %v, %v", got, err)
	}
	for at := range file {
		changed := slices.Clone(file)
		changed[at] ^= 1 << (at % 8)
		for _, bad := range [][]byte{changed, file[:at]} {
			if _, err := load(t, dir, bad); err == nil || !strings.Contains(err.Error(), dir) {
				t.Errorf("changed or cut at byte %d: got %v", at, err)
			}
		}
	}
	body := slices.Clone(file[:len(file)-4])
	if got, err := load(t, dir, summed(append(body, 15<<3, 1))); err != nil || !bytes.Equal(got.Secret, state.Secret) {
		t.Errorf("with an unknown field: got %v, %v", got, err)
	}
	body[len(stateMagic)] = 2
	if _, err := load(t, dir, summed(body)); err == nil || !strings.Contains(err.Error(), "has version 2, and this delaycast knows version 1") {
		t.Errorf("version 2: got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	dir, file := f.TempDir(), saved(f)
	f.Add(file)
	f.Add(file[:len(file)-4])
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, summed(data)} {
			if _, err := load(t, dir, file); err == nil && (!bytes.HasPrefix(file, []byte(stateMagic)) || !bytes.Equal(file, summed(file[:len(file)-4]))) {
				t.Fatalf("%x is accepted", file)
			}
		}
	})
}
