package engine

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"example.com/sluice/store"
)

func TestSpoolKeepsOrderAndEveryByte(t *testing.T) {
	s := newSpool()
	defer s.discard()
	var want []Batch
	for i := range 3 * spoolMemory {
		object := store.Object{Key: fmt.Sprint("\xff\x00", i), Size: int64(i), ModTime: longAgo.Add(1), ETag: "e"}
		want = append(want, Batch{Entity: i % 2, Listed: longAgo, Objects: []store.Object{object, {Key: "bare"}}})
		if err := s.add(want[i]); err != nil {
			t.Fatal(err)
		}
	}
	s.end()
	if got := slices.Collect(s.batches()); s.err() != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, error %v", got, s.err())
	}
}

func TestTruncatedBatchIsRefused(t *testing.T) {
	data, _ := Batch{Objects: []store.Object{{Key: "key", ETag: "etag"}}}.MarshalBinary()
	if err := new(Batch).UnmarshalBinary(data[:len(data)-1]); err == nil {
		t.Fatal("no error")
	}
}
