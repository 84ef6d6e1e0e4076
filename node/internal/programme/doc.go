// Package programme reads and writes the match log's facts: a match's seats, rounds and
// members, and the words for what a round lacks. It applies changes, and never reads the
// whole log twice. It does not know who asks, or where blocks are kept.
package programme
