package testkit

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A Failer is a [testing.TB] or a test script.
type Failer interface {
	Fatalf(format string, args ...any)
}

// Eventually asks until something is done, less often as time goes by. The limit only keeps
// a broken test from hanging.
func Eventually(t Failer, limit time.Duration, what string, done func() bool) {
	if t, ok := t.(testing.TB); ok {
		t.Helper()
	}
	for began := time.Now(); !done(); {
		waited := time.Since(began)
		if waited > limit {
			t.Fatalf("gave up waiting for %s after %v", what, limit)
		}
		time.Sleep(min(2*time.Millisecond+waited/10, 200*time.Millisecond))
	}
}

// Replays returns the real replays that match a pattern, such as "spring/*.sdfz". They are not
// ours to publish, so the test is skipped unless DELAYCAST_REPLAYS names their folder.
func Replays(t testing.TB, pattern string) []string {
	t.Helper()
	folder := os.Getenv("DELAYCAST_REPLAYS")
	if folder == "" {
		t.Skip("needs real replays: set DELAYCAST_REPLAYS to their folder")
	}
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	if len(paths) == 0 {
		t.Fatalf("DELAYCAST_REPLAYS is %s, which has no %s (%v): give the folder's full path", folder, pattern, err)
	}
	return paths
}

// ReadVectors decodes docs/vectors.json, given the way up to the repository's root.
func ReadVectors(t testing.TB, root string, into any) {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(root, "docs", "vectors.json"))
	if err == nil {
		err = json.Unmarshal(file, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Hex is bytes as the vectors write them.
type Hex []byte

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// A Vector is an encoding that must be read, or must be refused.
type Vector struct {
	Name  string
	Valid bool
	Bytes Hex
}

// Passes checks a vector against how reading it went, and reports whether it was read.
func (v Vector) Passes(t testing.TB, err error) bool {
	t.Helper()
	if (err == nil) != v.Valid {
		t.Errorf("%s: got %v", v.Name, err)
	}
	return err == nil
}
