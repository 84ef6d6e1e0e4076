// Package tail records the files that games write: it follows a file, or each new game in a
// folder, and decides where one play ends and the next begins. It does not know how a play
// is sealed or reaches the host.
package tail
