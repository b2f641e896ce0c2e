package catalog

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"example.com/sluice/internal/engine"
)

// A run's files are stored a batch to a row. A row for each file would cost as
// much as copying a small one.

// outcomesFormat is the first byte of a batch that is done.
const outcomesFormat = 1

// AddBatch adds due files to a run's manifest.
func AddBatch(ctx context.Context, tx *sql.Tx, runID string, number int, batch engine.Batch) error {
	content, err := batch.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO batches (run_id, number, content) VALUES ($1, $2, $3)`,
		runID, number, s2.Encode(nil, content))
	return err
}

// IsPending reports whether a batch has yet to be done.
func IsPending(ctx context.Context, q Querier, runID string, number int) (pending bool, err error) {
	err = q.QueryRowContext(ctx, `SELECT outcomes IS NULL FROM batches WHERE run_id = $1 AND number = $2`,
		runID, number).Scan(&pending)
	return pending, orNotFound(err)
}

// PendingBatch returns a batch's files, or [ErrNotFound] once it is done.
func PendingBatch(ctx context.Context, q Querier, runID string, number int) (batch engine.Batch, err error) {
	var packed []byte
	err = q.QueryRowContext(ctx, `SELECT content FROM batches WHERE run_id = $1 AND number = $2 AND outcomes IS NULL`,
		runID, number).Scan(&packed)
	if err != nil {
		return batch, orNotFound(err)
	}
	content, err := s2.Decode(nil, packed)
	if err != nil {
		return batch, err
	}
	return batch, batch.UnmarshalBinary(content)
}

// Outcomes are a batch's reports, ready to be stored.
type Outcomes struct {
	kinds   string
	content []byte
}

// PackOutcomes sorts and encodes reports. It is work to do outside a transaction.
func PackOutcomes(reports []engine.Report) (Outcomes, error) {
	slices.SortStableFunc(reports, func(a, b engine.Report) int { return strings.Compare(a.Key, b.Key) })
	var kinds []string
	for _, report := range reports {
		if !slices.Contains(kinds, string(report.Outcome)) {
			kinds = append(kinds, string(report.Outcome))
		}
	}
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(reports); err != nil {
		return Outcomes{}, err
	}
	return Outcomes{strings.Join(kinds, " "), append([]byte{outcomesFormat}, s2.Encode(nil, plain.Bytes())...)}, nil
}

func unpackOutcomes(content []byte) (reports []engine.Report, err error) {
	packed, ok := bytes.CutPrefix(content, []byte{outcomesFormat})
	if !ok {
		return nil, errors.New("this run's files were recorded by a newer sluice; upgrade this one")
	}
	plain, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	return reports, gob.NewDecoder(bytes.NewReader(plain)).Decode(&reports)
}

// CompleteBatch stores outcomes in place of a batch's files, or as a new batch.
func CompleteBatch(ctx context.Context, tx *sql.Tx, runID string, number int, outcomes Outcomes) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO batches (run_id, number, outcomes, content) VALUES ($1, $2, $3, $4)
		ON CONFLICT (run_id, number) DO UPDATE SET outcomes = excluded.outcomes, content = excluded.content`,
		runID, number, outcomes.kinds, outcomes.content)
	return err
}

// Files returns a page of a run's files: all those of its finished batches, or
// only those with one outcome.
func Files(ctx context.Context, q Querier, runID, outcome string, paging Paging) (Page[engine.Report], error) {
	page := Page[engine.Report]{Items: []engine.Report{}}
	var from, skip int
	if _, err := fmt.Sscanf(paging.Cursor, "%d-%d", &from, &skip); paging.Cursor != "" && (err != nil || skip < 0) {
		return page, ErrBadCursor
	}
	for ; ; from, skip = from+1, 0 {
		var content []byte
		err := q.QueryRowContext(ctx, `
			SELECT number, content FROM batches WHERE run_id = $1 AND number >= $2 AND outcomes LIKE $3
			ORDER BY number LIMIT 1`,
			runID, from, "%"+storable(outcome)+"%").Scan(&from, &content)
		if errors.Is(err, sql.ErrNoRows) {
			return page, nil
		} else if err != nil {
			return page, err
		}
		reports, err := unpackOutcomes(content)
		if err != nil {
			return page, err
		}
		for i := skip; i < len(reports); i++ {
			if outcome != "" && string(reports[i].Outcome) != outcome {
				continue
			}
			if len(page.Items) == paging.Size() {
				page.Next = fmt.Sprintf("%d-%d", from, i)
				return page, nil
			}
			page.Items = append(page.Items, reports[i])
		}
	}
}
