//go:build !windows

package slippi

import "os"

func replaysParent() (string, error) { return os.UserHomeDir() }
