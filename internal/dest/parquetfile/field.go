package parquetfile

import (
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"example.com/sluice/internal/column"
)

// The precisions up to which a decimal is stored as an integer.
const (
	int32Digits = 9
	int64Digits = 18
)

// A Field is one column of a file.
type Field struct {
	Name string      `json:"name"`
	Type column.Type `json:"type"`
	// ID is what table formats know the column by, or zero.
	ID       int  `json:"id"`
	Required bool `json:"required,omitempty"`
}

func (f Field) node() (schema.Node, error) {
	var logical schema.LogicalType = schema.NoLogicalType{}
	physical, length := parquet.Types.ByteArray, -1
	switch t := f.Type; t.Kind {
	case column.Boolean:
		physical = parquet.Types.Boolean
	case column.Integer:
		if physical = parquet.Types.Int64; t.Bits != 0 && t.Bits < 64 {
			physical, logical = parquet.Types.Int32, schema.NewIntLogicalType(int8(t.Bits), !t.Unsigned)
		}
	case column.Decimal:
		switch logical = schema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale)); {
		case t.Precision <= int32Digits:
			physical = parquet.Types.Int32
		case t.Precision <= int64Digits:
			physical = parquet.Types.Int64
		default: // the fewest bytes that hold the digits and a sign
			physical, length = parquet.Types.FixedLenByteArray, int(math.Ceil((float64(t.Precision)*math.Log2(10)+1)/8))
		}
	case column.Float:
		if physical = parquet.Types.Double; t.Bits == 32 {
			physical = parquet.Types.Float
		}
	case column.Date:
		physical, logical = parquet.Types.Int32, schema.DateLogicalType{}
	case column.Timestamp, column.TimestampTZ:
		physical, logical = parquet.Types.Int64, schema.NewTimestampLogicalType(t.Kind == column.TimestampTZ, schema.TimeUnitMicros)
	case column.Text:
		logical = schema.StringLogicalType{}
	case column.JSON:
		logical = schema.JSONLogicalType{}
	}
	repetition, id := parquet.Repetitions.Optional, int32(f.ID)
	if f.Required {
		repetition = parquet.Repetitions.Required
	}
	if id == 0 {
		id = -1
	}
	return schema.NewPrimitiveNodeLogical(f.Name, repetition, logical, physical, length, id)
}

// Schema returns that of a file with these fields.
func Schema(fields []Field) (*schema.Schema, error) {
	nodes := make(schema.FieldList, len(fields))
	for i, field := range fields {
		var err error
		if nodes[i], err = field.node(); err != nil {
			return nil, err
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	return schema.NewSchema(root), nil
}
