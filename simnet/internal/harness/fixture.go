package harness

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// A fixture is a folder of a package's testdata, with the state folders that one version of the
// formats left. It is never changed once its version is released.

var newFixture = flag.String("fixture", "", "write the present formats to this new folder of testdata")

// NewFixture returns the name of the fixture to write, and skips the test if there is none.
func NewFixture(t *testing.T) string {
	if *newFixture == "" {
		t.Skip("run it with -fixture NAME when a format changes")
	}
	return *newFixture
}

// KeepFixture stops the site, and stores its folder in the new fixture.
func (s *Scene) KeepFixture(site *stage.Site, name string) {
	s.Must(site.Stop())
	dir := filepath.Join("testdata", *newFixture, name)
	s.Must(os.CopyFS(dir, os.DirFS(site.Config.Dir)))
	s.Must(filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && (d.Name() == "index" || filepath.Ext("."+d.Name()) == ".lock") {
			return os.Remove(path)
		}
		return err
	}))
}

// RestoreFixture stops the site, and gives it a stored folder.
func (s *Scene) RestoreFixture(site *stage.Site, version, name string) {
	s.Must(site.Stop())
	s.Must(os.RemoveAll(site.Config.Dir))
	s.Must(os.CopyFS(site.Config.Dir, os.DirFS(filepath.Join("testdata", version, name))))
}

// EachFixture runs a test for each stored version.
func EachFixture(t *testing.T, test func(t *testing.T, version string)) {
	versions, err := os.ReadDir("testdata")
	if err != nil || len(versions) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, version := range versions {
		t.Run(version.Name(), func(t *testing.T) { test(t, version.Name()) })
	}
}
