package servers

import (
	"testing"

	"go.uber.org/goleak"
)

// MainWithoutLeaks is [Main], and also fails if a goroutine outlives the tests.
func MainWithoutLeaks(m *testing.M) { goleak.VerifyTestMain(withServers{m}) }

type withServers struct{ *testing.M }

func (m withServers) Run() int { return Run(m.M) }
