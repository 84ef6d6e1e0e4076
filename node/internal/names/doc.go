// Package names checks the names of matches and seats, compares them, and turns
// them into file names, by which it finds archives.
//
// It reads no file, and imports nothing of ours.
package names
