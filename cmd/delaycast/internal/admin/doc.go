// Package admin has what the commands that manage a running host share: calling its routes, the flags
// of a match's settings, and printing tickets. It must not know any one command, and reaches
// the host only through its routes.
package admin
