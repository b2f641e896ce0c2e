-- +goose Up
-- Browsers that are signed in. Only a hash of each cookie is kept.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    subject    TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
