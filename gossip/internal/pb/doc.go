// Package pb holds the generated messages that peers exchange.
// It does not know who uses them.
package pb

//go:generate protoc --go_out=. --go_opt=paths=source_relative gossip.proto log.proto
