package schema

import "example.com/sluice/internal/remedy"

// MaxReadings bounds the loops that read files again until their types stop
// changing. Types only widen, in a few steps, so it is a guard against a mistake.
const MaxReadings = 24

// ErrTypesKeepChanging is the error after [MaxReadings].
var ErrTypesKeepChanging = remedy.Errorf("the types of the columns keep changing; give them with %v", remedy.Option("type"))
