// Package match has the commands that manage the matches of a running host. They must not know
// its files or its rules: they call its routes, and print the answers.
package match
