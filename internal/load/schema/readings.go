package schema

import "errors"

// MostReadings bounds the loops that read files again until their types stop
// changing. Types only widen, in a few steps, so it is a guard against a mistake.
const MostReadings = 24

// ErrUnsettled is the error after [MostReadings].
var ErrUnsettled = errors.New("the types of the columns do not settle; give them with --type")
