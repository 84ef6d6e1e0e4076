// Package slippitest makes and reads .slp files by Slippi's specification, for tests. It must not
// know package slippi, which it checks.
package slippitest
