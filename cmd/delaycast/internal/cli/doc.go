// Package cli has what every command shares: the [App], flags, tickets, exit statuses, interrupts, and
// the words for a match's status. It must not know any one command.
package cli
