-- Version 1. A later one adds a migration, and keeps the sample of this one in the tests.

CREATE TABLE breakpoints (
    -- Never reused, as another process may still hold a deleted one's.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    program TEXT NOT NULL,
    -- A BreakpointSpec of the protocol.
    spec TEXT NOT NULL,
    line_text TEXT
) STRICT;
CREATE INDEX breakpoints_by_program ON breakpoints (program);

CREATE TABLE symbols (
    build TEXT PRIMARY KEY,
    path TEXT NOT NULL,
    kept_at REAL NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE settings (
    client TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (client, name)
) STRICT;

CREATE TABLE traces (
    name TEXT PRIMARY KEY,
    program TEXT NOT NULL,
    count INTEGER NOT NULL,
    saved_at REAL NOT NULL,
    -- As `trace export` gives it.
    trace TEXT NOT NULL
) STRICT;

CREATE TABLE persistent_values (
    key INTEGER PRIMARY KEY,
    half INTEGER NOT NULL
) STRICT;
