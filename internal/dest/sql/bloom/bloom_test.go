package bloom

import (
	"math/rand/v2"
	"testing"
)

func TestAFilterMissesNoHashAndPassesFewOthers(t *testing.T) {
	const n = 200_000 // three layers
	var f Filter
	for random, i := rand.New(rand.NewPCG(1, 2)), 0; i < n; i++ {
		f.Add(random.Uint64())
	}
	random, passed := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 2 * n {
		if has := f.MayHave(random.Uint64()); i < n && !has {
			t.Fatalf("hash %d is missing", i)
		} else if i >= n && has {
			passed++
		}
	}
	if passed > n/200 {
		t.Errorf("%d of %d other hashes passed", passed, n)
	}
}
