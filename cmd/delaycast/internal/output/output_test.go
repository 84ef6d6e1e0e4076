package output

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestFileChangesOnlyWithAResult(t *testing.T) {
	const absent = "(absent)"
	for name, c := range map[string]struct {
		before, write string
		end           error
		after         string
	}{
		"replaced":             {"precious", "new", nil, "new"},
		"a prefix":             {"precious", "n", io.ErrUnexpectedEOF, "n"},
		"whole and empty":      {"precious", "", nil, ""},
		"kept after a failure": {"precious", "", io.ErrUnexpectedEOF, "precious"},
		"never made":           {absent, "", io.ErrUnexpectedEOF, absent},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "out")
			expect := func(want string) {
				t.Helper()
				got, err := os.ReadFile(path)
				if err != nil {
					got = []byte(absent)
				}
				if string(got) != want {
					t.Fatalf("got %q, want %q", got, want)
				}
			}
			if c.before != absent {
				if err := os.WriteFile(path, []byte(c.before), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			aside := absent
			f, err := Open(path, "", func(path string) {
				data, _ := os.ReadFile(path)
				aside = string(data)
			})
			if err != nil {
				t.Fatal(err)
			}
			expect(c.before)
			if c.write != "" {
				if _, err := io.WriteString(f, c.write); err != nil {
					t.Fatal(err)
				}
				expect(c.write)
			}
			if err := f.Finish(c.end); !errors.Is(err, c.end) {
				t.Fatalf("got %v, want %v", err, c.end)
			}
			if expect(c.after); c.after != c.before && aside != c.before {
				t.Errorf("what was set aside is %q", aside)
			}
		})
	}
}
