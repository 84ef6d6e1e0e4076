// Package pb holds the generated messages of tickets, the seat lane, the match
// log's facts and the roles' stored state.
// It does not know who uses them.
package pb

//go:generate protoc --go_out=. --go_opt=paths=source_relative node.proto
