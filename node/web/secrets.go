package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/blocks/disk"
)

// A secret that a user has chosen must be hard to guess, and fit a header and a URL.
var goodSecret = regexp.MustCompile(`^[A-Za-z0-9._~-]{20,200}$`)

// secretFile is relative to the state folder. Roles share folders, so each has its
// own: a spectator's must not open the host beside it.
func secretFile(role string, r right) string {
	switch r {
	case overlay:
		return "secrets/" + role + "-overlay"
	case reader:
		return "secrets/" + role + "-read"
	}
	return "secrets/" + role + "-admin"
}

// lastingSecrets returns the secrets that outlive the process, and makes any that
// is missing.
func lastingSecrets(dir, role string) (map[string]right, error) {
	folder := filepath.Join(dir, "secrets")
	lock := flock.New(filepath.Join(folder, ".lock"), flock.SetPermissions(0o600))
	err := os.MkdirAll(folder, 0o700)
	if err == nil {
		err = lock.Lock() // two nodes that start at once must not each make their own
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep the page's secrets in %s: %w; use a folder that you may write in", folder, disk.Cause(err))
	}
	defer func() { _ = lock.Unlock() }()
	secrets := map[string]right{}
	rights := []right{admin, reader} // if a user has made two alike, it is the lesser
	if role == "caster" {
		rights = append(rights, overlay)
	}
	for _, r := range rights {
		secret, err := readOrMakeSecret(filepath.Join(dir, filepath.FromSlash(secretFile(role, r))))
		if err != nil {
			return nil, err
		}
		secrets[secret] = r
	}
	return secrets, nil
}

func readOrMakeSecret(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text() + "\n")
		err = disk.WriteSecret(path, text)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep a secret in %s: %w; check its folder's owner and free space", path, disk.Cause(err))
	}
	secret := strings.TrimSpace(string(text))
	if !goodSecret.MatchString(secret) {
		return "", fmt.Errorf("%s does not hold a secret of 20 to 200 letters and digits: delete it, and a new one is made", path)
	}
	return secret, nil
}
