// Package bulkpb holds the generated messages of the bulk and asset lanes.
// It does not know who uses them.
package bulkpb

//go:generate protoc --go_out=. --go_opt=paths=source_relative bulk.proto
