// Package statefile keeps one message in a file that is replaced whole, and notices damage. It
// does not know what the message means.
package statefile
