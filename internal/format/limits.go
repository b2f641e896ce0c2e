package format

import (
	"fmt"

	"example.com/sluice/internal/remedy"
)

const (
	// maxRecord bounds a line or record, and so a field. A record is held whole,
	// and one this long is nearly always a lost quote or the wrong format.
	maxRecord = 16 << 20
	// maxColumns is six times what PostgreSQL takes. Past it, JSON keys are data.
	maxColumns = 10_000
	// maxCells bounds a batch whose rows are mostly nulls that cost no bytes.
	maxCells = 1 << 19
	// maxBlock bounds a Parquet page, which is usually 1 MiB, and the values of a
	// batch, since a dictionary can repeat a long one at no cost to the file.
	maxBlock = 256 << 20
	// maxAvroBlock bounds a block, which writers end at 64 KiB to a few MiB, and the text of a batch.
	maxAvroBlock = 64 << 20
	// maxDepth bounds the nesting of JSON, Parquet and Avro, and with it the parser's stack.
	maxDepth = 200
	// maxRatio bounds how far a file may expand once it has passed ratioGrace.
	// Tables and logs compress 5 to 50 times; bombs, a thousand times and more.
	maxRatio   = 500
	ratioGrace = 32 << 20
	// A stream that is bound to pass ratioGrace is judged after ratioSample, since
	// that many bytes of tiny rows already take a slow database seconds.
	ratioSample = 4 << 20
	// maxZstdWindow is the most history that the zstd command accepts unasked.
	maxZstdWindow = 128 << 20
	// maxLayers allows a gzipped file that was gzipped again on its way, and one
	// that was signed and then encrypted.
	maxLayers = 2
	// maxMembers bounds the names of an archive that are remembered.
	maxMembers = 1_000_000
	// maxGlance bounds what a peek fetches of a tar, where each member lies behind the one before.
	maxGlance = 64 << 20
	// maxWorkbook bounds what of an xlsx file is held in memory: its bytes, and
	// its unpacked parts other than cells. A sheet of a million rows is about 100 MB.
	maxWorkbook = 256 << 20
	// maxDelimiter leaves room for any one character, or a few such as ~|~.
	maxDelimiter = 4
)

// ErrTooFar ends a peek at an archive that is too large to see all of.
var ErrTooFar = fmt.Errorf("only the first %d MiB of the archive were looked at", maxGlance>>20)

var (
	errAvroBlock      = refusal(fmt.Sprintf("a block, a row or a schema in it takes more than %d MiB, which is the limit", maxAvroBlock>>20))
	errTooManyMembers = fmt.Errorf("the archive has more than %d members, which is the limit", maxMembers)
	errSchemaTooDeep  = fmt.Errorf("its types or values are nested more than %d levels deep, which is the limit", maxDepth)
	errTooManyColumns = fmt.Errorf("there are more than %d columns, which is the limit", maxColumns)
	errTooDeep        = fmt.Errorf("the JSON is nested more than %d levels deep, which is the limit", maxDepth)
	errTooLong        = remedy.Errorf("the record is longer than %d MiB, which is the limit; look for a quote that is never closed, or pass the right %v", maxRecord>>20, remedy.Option("format"))
	errBlockTooLarge  = fmt.Errorf("a page or a batch of its rows takes more than %d MiB, which is the limit", maxBlock>>20)
	errZstdWindow     = fmt.Errorf("it needs a zstd window of more than %d MiB, which is the limit; decompress it first, or compress it without --long", maxZstdWindow>>20)
	errExpands        = fmt.Errorf("it expands to more than %d times its size, which is the limit; if it is genuine, decompress it first", maxRatio)
)
