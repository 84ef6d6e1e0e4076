// Package chatpb holds the generated messages of chat.
package chatpb

//go:generate protoc --go_out=. --go_opt=paths=source_relative chat.proto
