// Package chatpb holds the generated messages of chat.
// It does not know who uses them.
package chatpb

//go:generate protoc --go_out=. --go_opt=paths=source_relative chat.proto
