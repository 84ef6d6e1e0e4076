package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadPassword(t *testing.T) {
	for content, want := range map[string]string{
		"pé w":                                 "pé w",
		"\ufeffpé\r\n":                         "pé",
		"\xff\xfep\x00\xe9\x00\r\x00\n\x00":    "pé",
		"\xfe\xff\x00p\x00\xe9":                "pé",
		"\r\n":                                 "",
		"one\ntwo":                             "",
		"p\x00w\x00":                           "",
		"p\xe9":                                "",
		strings.Repeat("p", maxPasswordFile+1): "",
	} {
		path := filepath.Join(t.TempDir(), "password.txt")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readPassword(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%.20q: got %q, %v; want %q", content, got, err, want)
		}
	}
}
