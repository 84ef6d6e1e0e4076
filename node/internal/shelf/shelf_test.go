package shelf

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stocked returns a host's shelf of assets of some sizes.
func stocked(t testing.TB, sizes ...int) (*Shelf, []ID) {
	dir, source, noise := t.TempDir(), filepath.Join(t.TempDir(), "source"), rand.NewChaCha8([32]byte{})
	var ids []ID
	for _, size := range sizes {
		data := make([]byte, size)
		_, _ = noise.Read(data)
		check(t, os.WriteFile(source, data, 0o600))
		id, err := Identify(t.Context(), source)
		check(t, err)
		check(t, Import(t.Context(), dir, source, id))
		ids = append(ids, id)
	}
	s := New(dir, ids)
	if missing := s.Trust(); len(missing) > 0 {
		t.Fatalf("%v are missing", missing)
	}
	return s, ids
}

func examined(t testing.TB, dir string, ids []ID) *Shelf {
	s := New(dir, ids)
	check(t, s.Examine(t.Context()))
	return s
}

// fill moves at most limit pieces, each after a forgery of it, and returns how many.
func fill(t *testing.T, to, from *Shelf, limit int) (moved int) {
	for _, wanted, _ := to.Pieces(); !wanted.Empty() && moved < limit; _, wanted, _ = to.Pieces() {
		n := wanted.Min()
		data, err := from.Get(n)
		check(t, err)
		if to.Put(n, append(slices.Clone(data), 0)) || len(data) > 0 && to.Put(n, make([]byte, len(data))) {
			t.Fatalf("a forgery of piece %d is taken", n)
		}
		if len(data) != to.Size(n) || !to.Put(n, data) {
			t.Fatalf("piece %d is refused", n)
		}
		if served, err := to.Get(n); err != nil || !bytes.Equal(served, data) {
			t.Fatalf("piece %d is not passed on: %v", n, err)
		}
		moved++
	}
	return moved
}

func TestFillResumeAndRepair(t *testing.T) {
	host, ids := stocked(t, 0, 0, pieceSize, 5*pieceSize+1)
	dir, big := t.TempDir(), ids[3]
	fill(t, examined(t, dir, ids), host, 5)
	if _, err := os.Stat(filepath.Join(dir, big.String())); err == nil {
		t.Fatal("half an asset has its final name")
	}
	if moved := fill(t, examined(t, dir, ids), host, 99); moved != 4 {
		t.Errorf("%d pieces finish it, want 4", moved)
	}
	warm := examined(t, dir, ids)
	_, path, _ := warm.State(big)
	check(t, writeAt(path, []byte("rot"), 2))
	if _, err := warm.Get(6); err == nil {
		t.Error("a damaged piece is served")
	}
	s := examined(t, dir, ids)
	if moved := fill(t, s, host, 99); moved != 1 {
		t.Errorf("%d pieces repair it, want 1", moved)
	}
	if found, err := Identify(t.Context(), path); err != nil || found != big {
		t.Errorf("it is %v: %v", found, err)
	}
}

func TestSweep(t *testing.T) {
	s, ids := stocked(t, 100, 101, 102, 103, 104)
	now := time.Now()
	for i, hours := range []time.Duration{500, 0, 2, 3, 200} {
		check(t, os.Chtimes(filepath.Join(s.dir, ids[i].String()), now, now.Add(-hours*time.Hour)))
	}
	Sweep(s.dir, ids[:1], now, 100*time.Hour, 1000)
	if gone := New(s.dir, ids).Trust(); !slices.Equal(gone, ids[4:]) {
		t.Errorf("by age, %v are gone", gone)
	}
	Sweep(s.dir, ids[:1], now, 100*time.Hour, 250)
	if gone := New(s.dir, ids).Trust(); !slices.Equal(gone, ids[3:]) {
		t.Errorf("by size, %v are gone", gone)
	}
}

func FuzzPut(f *testing.F) {
	host, ids := stocked(f, 3, pieceSize+3)
	for n := range uint64(6) {
		data, _ := host.Get(n)
		f.Add(n, data)
	}
	s := examined(f, f.TempDir(), ids)
	f.Fuzz(func(t *testing.T, n uint64, data []byte) {
		s.Put(n, data)
		got, err := s.Get(n)
		if want, _ := host.Get(n); err == nil && !bytes.Equal(got, want) {
			t.Errorf("a forged piece %d is served", n)
		}
	})
}
