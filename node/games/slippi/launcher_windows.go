package slippi

import "golang.org/x/sys/windows"

// replaysParent asks for Documents, which OneDrive often moves.
func replaysParent() (string, error) { return windows.KnownFolderPath(windows.FOLDERID_Documents, 0) }
