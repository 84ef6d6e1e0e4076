package stage

import (
	"os"
	"testing/synctest"
)

// Snapshot copies the site's folder to dir, as it is at this instant.
func (s *Site) Snapshot(dir string) error {
	synctest.Wait()
	return os.CopyFS(dir, os.DirFS(s.Config.Dir))
}
