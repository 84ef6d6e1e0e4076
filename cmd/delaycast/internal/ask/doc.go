// Package ask turns a pasted ticket into a command line, for somebody who started the program with a
// double click. It must not know how the commands work, only their flags.
package ask
