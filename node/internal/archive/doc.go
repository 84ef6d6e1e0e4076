// Package archive reads a .dcast file: it verifies it, joins its plays and reports on it. It
// knows no network and no running match.
package archive
