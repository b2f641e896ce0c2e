package web_test

import (
	"fmt"
	"testing"
)

func TestAFolderShowsWhatComesAfterALargeAlias(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "zebra.txt")
	for i := range 2500 {
		s.write(fmt.Sprintf("in/day_%04d.csv", i), "")
	}
	datastore := "/datastores/" + s.api("POST /v1/datastores", `{"name": "in", "url": "`+s.data+`/in", "wildcards": {"days": "day_[0-9]{4}.csv"}}`).ID
	s.api("POST /v1"+datastore+"/scan", `{"save": true}`)
	says(t, s.visitor().get(datastore+"/folder"), "zebra.txt")
}
