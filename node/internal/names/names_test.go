package names

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	for _, name := range []string{"ann", "[AB]c", "Grand final", "火の鳥", "فريق", "../up", "👩‍🚀", strings.Repeat("火", 64)} {
		if err := Check(name); err != nil {
			t.Errorf("%q %v", name, err)
		}
	}
	for name, want := range map[string]string{
		"":                      "is empty",
		" \t":                   "is empty",
		"\xff":                  "is not UTF-8",
		"ann ":                  "starts or ends with a space",
		"a\nb":                  "holds a control character",
		"a\x1b[2J":              "holds a control character",
		"a\u202eb":              "holds a control character",
		strings.Repeat("a", 65): "is too long: use at most 64 characters",
		strings.Repeat("🎲", 60): "is too long for a file name: use fewer characters",
	} {
		if err := Check(name); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

func TestSame(t *testing.T) {
	if !Same("Ann", "aNN") || !Same("Zo\u00eb", "ZOE\u0308") || Same("Zo\u00eb", "Zoe") || Same("ann", "anna") {
		t.Error("names must be the same exactly when they differ only in case or in how an accent is encoded")
	}
}

func TestLine(t *testing.T) {
	if got := Line("a\nb\x1b[2J\u2028火"); got != "a b [2J 火" {
		t.Errorf("got %q", got)
	}
}

func TestFile(t *testing.T) {
	for name, want := range map[string]string{
		"[AB]c 火": "[AB]c 火",
		"v1.2":    "v1.2",
		"console": "console",
		".":       "%2E",
		"..":      "%2E%2E",
		"../up":   "%2E.%2Fup",
		`C:\x`:    "C%3A%5Cx",
		"%2E":     "%252E",
		"NUL":     "%4EUL",
		"com1.x":  "%63om1.x",
	} {
		if got := File(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"ann", "../..", `..\a`, "/", "aux .txt", "100%"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if Check(name) != nil {
			return
		}
		file := File(name)
		if !filepath.IsLocal(file) || strings.ContainsAny(file, `/\:`) || file[0] == '.' || windowsDevice.MatchString(file) || len(file) > maxFile {
			t.Fatalf("%q gives the file %q", name, file)
		}
		if back, err := url.PathUnescape(file); err != nil || back != name {
			t.Fatalf("%q gives %q, which could also be %q", name, file, back)
		}
	})
}
