// Package status is the command that shows what the nodes on a state folder are doing. It must not
// read their files: it asks them.
package status
