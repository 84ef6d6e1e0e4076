// Package archives is a match's archive folder on the host: it names and writes the archives, and
// overwrites none that holds more. It does not know when a round is due for one.
package archives
