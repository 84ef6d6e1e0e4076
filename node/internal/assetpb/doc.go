// Package assetpb holds the generated message that lists a match's assets.
// It does not know who uses them.
package assetpb

//go:generate protoc --go_out=. --go_opt=paths=source_relative asset.proto
