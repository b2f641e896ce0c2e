// Package ballast keeps the garbage collector from running while the heap is
// small. Import it for that effect, from a main package.
//
// The libraries allocate enough at start-up to set off a collection, and a
// listing would otherwise collect after every few pages. Since the package
// imports nothing, it is initialized before them.
package ballast

// The pages are never touched, so they take no memory. The collector counts
// them as live, and allows that much more garbage.
var ballast []byte //nolint:unused // it only has to be reachable

func init() { ballast = make([]byte, 16<<20) }
