// Package uplinks holds only tests, of what an audience costs and carries: heavy plays on thin
// uplinks, many seats at once, and reruns.
// They run real nodes in virtual time, and must not use the real clock or network.
package uplinks
