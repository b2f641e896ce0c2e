//go:build !linux && !darwin && !windows

package local

func incarnation(string) (string, error) { return "", nil }
