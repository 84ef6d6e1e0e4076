// Package live tells what is going on in a host from what is history, so that whatever is
// asked for again and again can leave closed matches asleep. It must ask a match for nothing
// but its name.
package live
