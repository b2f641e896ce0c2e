package servers

import (
	"testing"

	"go.uber.org/goleak"
)

// MainWithoutLeaks is [Main], and also fails if a goroutine outlives the tests.
func MainWithoutLeaks(m *testing.M, options ...goleak.Option) {
	goleak.VerifyTestMain(withServers{m}, options...)
}

type withServers struct{ *testing.M }

func (m withServers) Run() int { return Run(m.M) }
