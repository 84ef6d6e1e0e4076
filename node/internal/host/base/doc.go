// Package base is what every part of a running match may use: its terms, its store, its log and
// its seats. It knows none of those parts.
package base
