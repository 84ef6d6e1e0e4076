// Package status has the figures that the roles report. It decides nothing. Package node has
// the same types, field for field, with their documentation and their JSON names.
package status
