// Package pb holds the generated messages that peers exchange.
package pb

//go:generate protoc --go_out=. --go_opt=paths=source_relative gossip.proto log.proto
