// Package pb holds the generated messages of plays, blocks and archives.
// It does not know who uses them.
package pb

//go:generate protoc --go_out=. --go_opt=paths=source_relative blocks.proto
