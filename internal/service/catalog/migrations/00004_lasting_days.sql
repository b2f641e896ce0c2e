-- +goose Up
-- What a transfer delivered stays in the totals after the transfer is deleted.
-- SQLite can drop a foreign key only with its table.
CREATE TABLE lasting_days (
    transfer_id TEXT NOT NULL,
    day         TEXT NOT NULL,
    files       BIGINT NOT NULL,
    bytes       BIGINT NOT NULL,
    row_count   BIGINT NOT NULL,
    PRIMARY KEY (transfer_id, day)
);
INSERT INTO lasting_days SELECT transfer_id, day, files, bytes, row_count FROM days;
DROP TABLE days;
ALTER TABLE lasting_days RENAME TO days;
