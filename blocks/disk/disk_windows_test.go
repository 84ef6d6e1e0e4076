package disk

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestWriteWaitsForAScanner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	synctest.Test(t, func(t *testing.T) {
		if err := WriteSecret(path, []byte("old")); err != nil {
			t.Fatal(err)
		}
		scanner, err := os.Open(path) // without FILE_SHARE_DELETE
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(500*time.Millisecond, func() { _ = scanner.Close() })
		if err := WriteSecret(path, []byte("new")); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); string(got) != "new" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
