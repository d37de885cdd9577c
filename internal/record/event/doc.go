// Package event defines everything that can happen to a task. The journal stores these events,
// the state is a fold over them, and every view is made from one or the other.
//
// Their JSON is a stored format: add fields and kinds, but never rename or reuse one.
package event
