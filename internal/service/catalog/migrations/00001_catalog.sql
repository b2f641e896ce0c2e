-- One body of SQL serves SQLite and PostgreSQL. A record is two JSON documents:
-- doc, which the API shows, and private, which it never does. The other columns
-- repeat what queries need. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE tokens (
    id      TEXT PRIMARY KEY,
    doc     TEXT NOT NULL,
    private TEXT NOT NULL,
    hash    TEXT NOT NULL UNIQUE
);

CREATE TABLE datastores (
    id      TEXT PRIMARY KEY,
    doc     TEXT NOT NULL,
    private TEXT NOT NULL
);

CREATE TABLE scans (
    datastore_id TEXT NOT NULL REFERENCES datastores ON DELETE CASCADE,
    folder       BYTEA NOT NULL,
    latest       TEXT NOT NULL,
    saved        TEXT,
    PRIMARY KEY (datastore_id, folder)
);

CREATE TABLE shares (
    id           TEXT PRIMARY KEY,
    doc          TEXT NOT NULL,
    private      TEXT NOT NULL,
    datastore_id TEXT NOT NULL REFERENCES datastores
);
CREATE INDEX shares_by_datastore ON shares (datastore_id, id);

CREATE TABLE transfers (
    id       TEXT PRIMARY KEY,
    doc      TEXT NOT NULL,
    private  TEXT NOT NULL,
    share_id TEXT NOT NULL REFERENCES shares,
    queue    TEXT NOT NULL, -- empty unless the transfer is listening for events
    wake_at  BIGINT         -- its next run or deadline
);
CREATE INDEX transfers_by_share ON transfers (share_id, id);
CREATE INDEX transfers_by_queue ON transfers (queue);
CREATE INDEX transfers_by_wake ON transfers (wake_at);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    doc         TEXT NOT NULL,
    private     TEXT NOT NULL,
    transfer_id TEXT NOT NULL REFERENCES transfers ON DELETE CASCADE,
    status      TEXT NOT NULL,
    idle        BOOLEAN NOT NULL, -- nobody asked for it, and it found nothing
    finished_at BIGINT
);
CREATE INDEX runs_by_transfer ON runs (transfer_id, id);
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_unfinished ON runs (transfer_id, id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_age ON runs (idle, finished_at);

-- What an unfinished run is to do. It may be large, so it is kept out of runs.
CREATE TABLE plans (
    run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    plan   TEXT NOT NULL
);

-- A run's manifest. A batch holds its files until it is done, then their outcomes.
CREATE TABLE batches (
    run_id   TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    number   BIGINT NOT NULL,
    outcomes TEXT, -- NULL until it is done; then those that occur in it, for searches
    content  BYTEA NOT NULL,
    PRIMARY KEY (run_id, number)
);

CREATE TABLE days (
    transfer_id TEXT NOT NULL REFERENCES transfers ON DELETE CASCADE,
    day         TEXT NOT NULL,
    files       BIGINT NOT NULL,
    bytes       BIGINT NOT NULL,
    row_count   BIGINT NOT NULL,
    PRIMARY KEY (transfer_id, day)
);
