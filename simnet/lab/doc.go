// Package lab holds only tests, which run the real command on the real clock: behind the
// kernel's NAT and in browsers with -nat, and under load with -measure. They must send nothing beyond loopback
// and the network namespaces that they make.
package lab
