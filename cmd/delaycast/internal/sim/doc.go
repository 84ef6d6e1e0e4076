// Package sim is the command that runs the simulator, and prints its results as a table or a
// chart. It must not know how they are measured.
package sim
