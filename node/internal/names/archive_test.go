package names

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestEverySeatsArchivesAreFoundAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for _, seat := range []string{"alice", "alice-12.old", "alice-12.2.old", "alice-12.dcast.old", ".old", "[a]*"} {
		for nth := 1; nth <= 2; nth++ {
			name := Archive(seat, 12, nth)
			want = append(want, filepath.Join(dir, name))
			for _, name := range []string{name, "." + name, name + ".void", name + ".old-1"} {
				if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if slices.Sort(want); !slices.Equal(ArchivesIn(dir), want) {
		t.Errorf("found %q, want %q", ArchivesIn(dir), want)
	}
}
