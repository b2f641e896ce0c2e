// Package pattern selects keys by ordered globs, a filename wildcard and a time window, and tells a lister which
// keys it need not look at. docs/patterns.md is the grammar.
//
// A selection passes through three stages:
//
//   - Each glob or wildcard is parsed to a syntax tree (glob.go, wildcard.go).
//   - The trees are compiled to one program, in which globs share what they have in common (tree.go, compile.go).
//   - A deterministic automaton over bytes is built from the program as keys need it. Each state is the set of
//     program threads that are running after some prefix (thread.go, machine.go).
//
// A state from which no key can be selected is dead (state.go). Seeking is a search for states that are not (seek.go).
//
// !(…) and lookaround run automata of their own inside a thread or a state (lookaround.go).
// States do not remember where a date token or capture lay, so finding those runs the threads again (locate.go).
//
// Keys are opaque bytes, and the package does no I/O. It cannot see sizes, so leaving out folder markers (empty
// objects whose key ends in "/") is the caller's job.
package pattern
