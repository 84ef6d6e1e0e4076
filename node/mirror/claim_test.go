package mirror

import (
	"testing"
)

func TestVoidRoundsAreStruckWheneverTheirFilesWereClaimed(t *testing.T) {
	dir := t.TempDir()
	reopen := func() *Folder {
		f, err := open(dir, [16]byte{1})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	claim := func(f *Folder, file string, round int) {
		if _, err := f.claim(file, f.noteOf("ann", round)); err != nil {
			t.Fatal(err)
		}
	}
	strike := func(f *Folder, round int, want string) {
		t.Helper()
		if to, err := f.strike("ann", round); to != want || err != nil {
			t.Errorf("round %d went to %q, want %q: %v", round, to, want, err)
		}
	}
	earlier := reopen()
	claim(earlier, "ann/a.bin", 1)
	claim(earlier, "ann/b.bin", 2)
	f := reopen()
	strike(f, 1, "ann/a.void-1.bin")
	strike(f, 1, "")
	claim(f, "ann/a.bin", 3) // the remake takes the name
	strike(f, 1, "")
	strike(f, 2, "ann/b.void-1.bin")
	strike(f, 3, "ann/a.void-2.bin")
	strike(f, 4, "")
}
