// Package gauges measures a match and its seats, for the organiser's diagnostics. Nothing is
// decided by them, and nothing is saved.
package gauges
