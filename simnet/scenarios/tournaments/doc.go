// Package tournaments has the scenarios of whole events: which match a play goes to, what the
// audience learns and when, and what survives faults. It has only tests.
package tournaments
