//go:build !crashtest

// Package crash marks the moments between durable writes. In a binary built with the tag crashtest,
// the torture test can have furrow killed at any one of them.
package crash

// Point marks such a moment.
func Point() {}
