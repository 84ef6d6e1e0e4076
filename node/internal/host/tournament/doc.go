// Package tournament is what a tournament does beyond a match without rounds: it says which match
// each play belongs to, and lists its matches in its log. It knows those only by their heads,
// and must not know how they are run.
package tournament
