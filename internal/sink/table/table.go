// Package table loads files into a table of a database, each exactly once.
package table
