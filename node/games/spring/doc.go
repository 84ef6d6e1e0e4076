// Package spring connects unmodified Spring and Recoil engines to delaycast. They run
// Beyond All Reason and Zero-K, among other games. It must not know how records travel.
package spring
