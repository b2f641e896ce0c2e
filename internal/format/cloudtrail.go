package format

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/sluice/internal/column"
)

const cloudTrailPath = "Records"

// cloudTrailFields are from "CloudTrail record contents". Their types are fixed
// since the first files would mislead: an apiVersion looks like a date until one
// is 2015_03_31. Any other member becomes a column as in any JSON.
const cloudTrailFields = `eventVersion userIdentity:json eventTime:timestamptz eventSource eventName awsRegion
	sourceIPAddress userAgent errorCode errorMessage requestParameters:json responseElements:json additionalEventData:json
	requestID eventID readOnly:boolean resources:json eventType apiVersion managementEvent:boolean recipientAccountId
	serviceEventDetails:json sharedEventID vpcEndpointId vpcEndpointAccountId eventCategory sessionCredentialFromConsole tlsDetails:json`

// cloudTrailColumns is a reader that has met those members, for others to copy.
var cloudTrailColumns = sync.OnceValue(func() *jsonRows {
	j := &jsonRows{byName: map[string]int{}, byKey: map[string]int{}}
	for field := range strings.FieldsSeq(cloudTrailFields) {
		name, typeName, typed := strings.Cut(field, ":")
		declared := column.Type{Kind: column.Text}
		if typed {
			declared, _ = column.ParseType(typeName) // those above are all types
		}
		j.bind(name)
		j.declared = append(j.declared, declared)
	}
	return j
})

func (j *jsonRows) declareCloudTrail() {
	known := cloudTrailColumns()
	j.path, j.declared = cloudTrailPath, known.declared
	j.names, j.spellings, j.lastSet = slices.Clone(known.names), slices.Clone(known.spellings), slices.Clone(known.lastSet)
	j.taken, j.byName, j.byKey = maps.Clone(known.taken), maps.Clone(known.byName), maps.Clone(known.byKey)
}

// unquote lets "true" be a boolean, as some services write it.
func unquote(c *column.Column) {
	for row := range c.Cells {
		if c.Cells[row].Class == column.Quoted {
			c.Cells[row].Class = column.Plain
		}
	}
}
