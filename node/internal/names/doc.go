// Package names checks the names of matches and seats, compares them, and turns
// them into file names.
//
// It opens no file, and imports nothing of ours.
package names
