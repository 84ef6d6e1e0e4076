// Package task starts, stops and wakes goroutines. All its waiting is on channels and wait
// groups, so virtual time passes through it.
// It does not know what they do, and imports nothing of ours.
package task
