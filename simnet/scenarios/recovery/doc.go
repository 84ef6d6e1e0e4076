// Package recovery holds only tests, of what survives a fault: crashes, damaged and full disks,
// restored backups, followed files, older formats, and the campaigns of random faults.
// They run real nodes in virtual time, and must not use the real clock or network.
package recovery
