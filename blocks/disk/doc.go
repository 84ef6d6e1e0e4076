// Package disk writes files that appear whole or not at all.
// It does not know what they hold.
package disk
