-- Its last record is never trimmed, and gives the version.
CREATE TABLE journal (
    position INTEGER PRIMARY KEY,
    token INTEGER NOT NULL,
    record BLOB NOT NULL
);

CREATE TABLE claim_leases (
    ticket INTEGER PRIMARY KEY,
    holder TEXT NOT NULL UNIQUE,
    expires_at REAL NOT NULL,
    claims BLOB NOT NULL
);

CREATE TABLE heads (
    stream INTEGER PRIMARY KEY,
    content BLOB NOT NULL
);

CREATE TABLE snapshots (
    stream INTEGER PRIMARY KEY,
    content BLOB NOT NULL
);

-- In the order of writing, so that a commit of many streams' entries touches few pages.
CREATE TABLE entries (
    stream INTEGER NOT NULL,
    end INTEGER NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (stream, end)
);

CREATE TABLE receipts (
    stream INTEGER NOT NULL,
    key TEXT NOT NULL,
    digest BLOB NOT NULL,
    end INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    reply BLOB NOT NULL,
    PRIMARY KEY (stream, key)
) WITHOUT ROWID;
CREATE INDEX receipts_by_expiry ON receipts (expires_at);

CREATE TABLE incidents (
    stream TEXT NOT NULL,
    id TEXT NOT NULL PRIMARY KEY,
    status TEXT NOT NULL,
    content BLOB NOT NULL
);
CREATE INDEX incidents_by_stream ON incidents (stream, id);
CREATE INDEX incidents_by_status ON incidents (status, id);

CREATE TABLE IF NOT EXISTS events (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    content BLOB NOT NULL
);

CREATE TABLE task_leases (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires_at REAL NOT NULL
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
