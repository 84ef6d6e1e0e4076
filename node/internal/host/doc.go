// Package host is a match's authority.
package host
