// Package backup is "delaycast backup": its flags, and what it prints. It must not know what a
// backup holds, nor any other command.
package backup
