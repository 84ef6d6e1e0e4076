package names

import (
	"path"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

var roundNames = map[string]string{
	"Game_20261225T153000.slp":        "alice/007-Game_20261225T153000.slp",
	"決勝 ü.mvd":                        "alice/007-決勝 ü.mvd",
	"":                                "alice/007",
	"..":                              "alice/007",
	"../../.ssh/authorized_keys":      "alice/007-authorized_keys",
	`C:\Users\a\nul.slp`:              "alice/007-nul.slp",
	"a.slp:stream\x1b[2J\u202e\xff":   "alice/007-a.slp_stream_[2J__",
	"$(reboot);`x`.rep":               "alice/007-_(reboot)__x_.rep",
	"replay.EXE. ":                    "alice/007-replay.EXE.bin",
	strings.Repeat("ü", 120) + ".slp": "alice/007-" + strings.Repeat("ü", 80) + ".slp",
	strings.Repeat("x", 156) + ".lnk" + strings.Repeat("y", 50): "alice/007-" + strings.Repeat("x", 156) + ".lnk.bin",
}

func TestRound(t *testing.T) {
	for name, want := range roundNames {
		if got := Round("alice", 7, name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
	if got := Round("", 12, "a.slp") + " " + Round("../x", 1, ""); got != "round-012-a.slp %2E.%2Fx/001" {
		t.Errorf("got %q", got)
	}
}

func FuzzRound(f *testing.F) {
	for name := range roundNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got := Round("alice", 7, name)
		file, ok := strings.CutPrefix(got, "alice/007")
		if !ok || !filepath.IsLocal(got) || len(file) > 240 || !utf8.ValidString(file) || file != "" && file[0] != '-' ||
			File(file) != file || Line(file) != file || active.MatchString(path.Ext(file)) {
			t.Fatalf("%q gives %q", name, got)
		}
	})
}
