-- A commit of one small entry changes one page: entries gather in `recent`, each behind its
-- length, and move to `segments` together.
CREATE TABLE IF NOT EXISTS streams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    position INTEGER NOT NULL,
    token INTEGER NOT NULL,
    summary BLOB NOT NULL,
    recent BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS segments (
    stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    last_position INTEGER NOT NULL,
    entries BLOB NOT NULL,
    UNIQUE (stream, last_position)
);

CREATE TRIGGER IF NOT EXISTS seal_segment AFTER UPDATE OF position ON streams
WHEN length(new.recent) > 1000
BEGIN
    INSERT INTO segments VALUES (new.id, new.position, new.recent);
    UPDATE streams SET recent = x'' WHERE id = new.id;
END;

CREATE TABLE IF NOT EXISTS snapshots (
    stream INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    position INTEGER NOT NULL,
    content BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS carries (
    stream INTEGER PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    content BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS receipts (
    stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    key TEXT NOT NULL,
    digest BLOB NOT NULL,
    position INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (stream, key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS receipts_by_expiry ON receipts (expires_at);

CREATE TABLE IF NOT EXISTS incidents (
    stream INTEGER NOT NULL REFERENCES streams ON DELETE CASCADE,
    id TEXT NOT NULL PRIMARY KEY,
    status TEXT NOT NULL,
    content BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS incidents_by_stream ON incidents (stream, id);
CREATE INDEX IF NOT EXISTS incidents_by_status ON incidents (status, id);

CREATE TABLE IF NOT EXISTS events (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    content BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS leases (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    holder TEXT NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS documents (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (kind, key)
);

CREATE TABLE IF NOT EXISTS counts (
    key TEXT PRIMARY KEY,
    total INTEGER NOT NULL
) WITHOUT ROWID;
