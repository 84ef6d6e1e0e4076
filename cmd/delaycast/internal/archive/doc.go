// Package archive has the commands that read .dcast files: verify and export. They must not touch
// the network, or know the file's format.
package archive
