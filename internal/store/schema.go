package store

// applicationID marks a SQLite file as ours: "aAPI".
const applicationID = 0x61415049

// migrations[n] takes a file from format version n to n+1. A released entry never changes.
var migrations = []string{`
CREATE TABLE sessions (
	number INTEGER PRIMARY KEY AUTOINCREMENT,
	id     TEXT NOT NULL UNIQUE,
	epoch  TEXT NOT NULL,
	head   INTEGER NOT NULL,
	closed INTEGER NOT NULL, -- 0 while in use, and so after a crash
	state  TEXT NOT NULL
);
CREATE TABLE records (
	id       INTEGER PRIMARY KEY, -- session << 40 | born
	session  INTEGER NOT NULL,
	kind     INTEGER NOT NULL,
	num      INTEGER NOT NULL,
	key      TEXT NOT NULL,
	seq      INTEGER NOT NULL,
	open     INTEGER NOT NULL,
	rewrites INTEGER NOT NULL,
	data     TEXT NOT NULL,
	text     TEXT NOT NULL
);
CREATE INDEX records_by_num ON records (session, kind, num);
CREATE INDEX records_by_seq ON records (session, seq, kind, num);
CREATE INDEX records_by_key ON records (session, kind, key) WHERE key != '';
CREATE INDEX records_open ON records (session) WHERE open;
CREATE TABLE settings (
	name  TEXT PRIMARY KEY,
	value TEXT NOT NULL
);
-- Text appended since a record's row was written, so that a growing reply costs linear time.
CREATE TABLE chunks (
	record INTEGER NOT NULL,
	seq    INTEGER NOT NULL,
	text   TEXT NOT NULL
);
CREATE INDEX chunks_by_record ON chunks (record, seq);
`, `
CREATE TABLE audit (
	id    INTEGER PRIMARY KEY,
	entry TEXT NOT NULL
);
CREATE TABLE outbox (
	id   INTEGER PRIMARY KEY AUTOINCREMENT,
	type TEXT NOT NULL,
	body TEXT NOT NULL
);
-- The receipts of all sessions, in the order of their acceptance.
CREATE TABLE accepted (
	id      INTEGER PRIMARY KEY,
	session INTEGER NOT NULL,
	key     TEXT NOT NULL UNIQUE
);
CREATE INDEX accepted_by_session ON accepted (session);
INSERT OR IGNORE INTO accepted (session, key)
	SELECT session, key FROM records WHERE kind = 1 ORDER BY iif(json_valid(data), rtrim(data ->> 'time', 'Z'), ''), id;
CREATE TRIGGER accept AFTER INSERT ON records WHEN new.kind = 1 BEGIN
	INSERT INTO accepted (session, key) VALUES (new.session, new.key) ON CONFLICT DO NOTHING;
END;
-- A session's state counts its tasks, so that loading it need not.
UPDATE sessions SET state = json_set(state, '$.tasks', (SELECT count(*) FROM records WHERE session = number AND kind = 5));
`}

// bornBits splits a row's id, which keeps each session's records together and in order of birth.
const bornBits = 40
