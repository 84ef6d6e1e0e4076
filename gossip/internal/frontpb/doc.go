// Package frontpb holds the generated messages of a front's lanes, and of its ticket.
// It does not know who uses them.
package frontpb

//go:generate protoc --go_out=. --go_opt=paths=source_relative front.proto
