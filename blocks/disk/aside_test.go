package disk

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAFileKeepsItsExtensionLast(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, want := range []string{"v1.void-1.txt", "v1.void-2.txt"} {
		if err := os.WriteFile("v1.txt", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if to, err := MoveAside("v1.txt", VoidMark); err != nil || to != want {
			t.Errorf("the file went to %q, not %q: %v", to, want, err)
		}
	}
	if err := os.Mkdir("v1.2", 0o700); err != nil {
		t.Fatal(err)
	}
	if to, err := MoveAsideInto("v1.2", "lost"); err != nil || to != filepath.Join("lost", "v1.2.old-1") {
		t.Errorf("the folder went to %q: %v", to, err)
	}
}
