// Package campaign runs a test through seeded schedules of faults, and adds up what came of them.
// It must not know what the faults are, or what is to hold in spite of them.
package campaign
