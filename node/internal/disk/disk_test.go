package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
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

// holdsOnly checks that path has the given bytes, and nothing beside it.
func holdsOnly(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != want || len(entries) != 1 {
		t.Fatalf("the file holds %q, in a folder of %v, %v; want %q alone", got, entries, err, want)
	}
}

func TestWriteIsWholeOrNothing(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "new", "file"), errors.New("half way")
	check(t, WriteSecret(path, []byte("old")))
	err := Write(path, 0o600, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, failure)
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	holdsOnly(t, path, "old")

	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), ".file.new"), []byte("left by a crash"), 0o600))
	check(t, WriteSecret(path, []byte("new")))
	check(t, Probe(filepath.Dir(path)))
	holdsOnly(t, path, "new")
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("a secret is %v, %v", info, err)
	}
	if Probe(filepath.Join(path, "under a file")) == nil {
		t.Error("a folder that cannot exist passes the probe")
	}
}

func TestFullAndCause(t *testing.T) {
	noSpace := syscall.ENOSPC
	if runtime.GOOS == "windows" {
		noSpace = 112
	}
	full := fmt.Errorf("saving: %w", &fs.PathError{Op: "write", Path: "file", Err: noSpace})
	if !Full(full) || Full(syscall.EACCES) || Full(io.EOF) || Full(nil) {
		t.Error("Full is wrong about an error")
	}
	if Cause(full).Error() != noSpace.Error() || !errors.Is(Cause(io.EOF), io.EOF) {
		t.Errorf("the causes are %q and %q", Cause(full), Cause(io.EOF))
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"b/state", "a/state", "c/other", "state"} {
		check(t, WriteSecret(filepath.Join(dir, path), []byte("12345")))
	}
	if got := Folders(dir, "state"); len(got) != 2 || got[0].Name != "a" || got[1].Name != "b" || got[0].Size != 5 || got[0].Changed.IsZero() {
		t.Errorf("got %v", got)
	}
	if got := Folders(filepath.Join(dir, "missing"), "state"); got != nil {
		t.Errorf("a missing folder gives %v", got)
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
