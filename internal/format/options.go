// Package format turns the bytes of a file into batches of columns.
package format

// Options say how files are read.
type Options struct {
	Format string `json:"format,omitempty" doc:"how to read the files, where their extension does not say"`
}
