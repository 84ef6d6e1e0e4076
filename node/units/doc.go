// Package units reads and writes durations, rates and sizes as people do. It must import
// nothing of ours.
package units
