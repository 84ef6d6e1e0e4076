// Package events lists what has happened in a match, for its organiser and their bots. It does
// not know what the events mean, and leaves saving them to package store.
package events
