// Package world simulates machines and the network between them: latency, limited links,
// loss, reordering, duplicates, partitions, firewalls and faulty clocks. It is meant to run
// inside a testing/synctest bubble. It must not know what the packets hold.
package world
