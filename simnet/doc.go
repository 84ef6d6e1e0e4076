// Package simnet runs real delaycast nodes on a simulated network, in virtual time.
//
// The nodes are the product's own, with libp2p, QUIC and cryptography. Only the wires, the
// clocks and, in [Run], the audience's disks are simulated, so a three-minute delay costs a
// test about a second. [Run] measures an audience. It must run nodes only as any program could,
// and must not know of flags or terminals. The protocol's tests are in the folders
// scenarios and lab.
package simnet
