"""What has become of a folder's files. It outlives the watcher."""

import json
import os
import sqlite3
from pathlib import Path

from graticule_client.files import Stamp
from graticule_client.outcomes import Outcome

_TABLES = """
CREATE TABLE IF NOT EXISTS looked_at (name BLOB PRIMARY KEY, stamp TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outcomes (name BLOB PRIMARY KEY, outcome INTEGER NOT NULL, judge TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS submissions (
    name BLOB NOT NULL,
    sha256 TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('sent', 'refused', 'due')),
    refusals INTEGER NOT NULL,
    detail TEXT NOT NULL,
    at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (name, sha256)
);
"""


class Ledger:
    """A `name` is a path within the folder."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=60)
        self._database.executescript(_TABLES)

    def close(self) -> None:
        self._database.close()

    def stamps(self) -> dict[str, Stamp]:
        """Each file as it was when it was last dealt with, so that it need not be read again."""
        rows = self._database.execute("SELECT name, stamp FROM looked_at")
        return {os.fsdecode(name): Stamp(*json.loads(stamp)) for name, stamp in rows}

    def set_stamp(self, name: str, stamp: Stamp) -> None:
        with self._database:
            self._database.execute("REPLACE INTO looked_at VALUES (?, ?)", (os.fsencode(name), json.dumps(stamp)))

    def next_try(self, name: str, sha256: str) -> int | None:
        """How often this content has been refused, or None if it is not to be sent."""
        query = "SELECT state, refusals FROM submissions WHERE name = ? AND sha256 = ?"
        state, refusals = self._database.execute(query, (os.fsencode(name), sha256)).fetchone() or ("due", 0)
        return refusals if state == "due" else None

    def record(self, name: str, sha256: str, detail: str, *, is_refused: bool, refusals: int) -> None:
        """`detail` is the result's id, or why there is none."""
        with self._database:
            self._database.execute(
                "REPLACE INTO submissions (name, sha256, state, refusals, detail) VALUES (?, ?, ?, ?, ?)",
                (os.fsencode(name), sha256, "refused" if is_refused else "sent", refusals + is_refused, detail),
            )

    def outcomes(self, judge: str) -> dict[str, Outcome | None]:
        """The last of each file, or None if another model or order judged it."""
        rows = self._database.execute("SELECT name, outcome, judge FROM outcomes")
        return {os.fsdecode(name): Outcome(outcome) if by == judge else None for name, outcome, by in rows}

    def set_outcome(self, name: str, outcome: Outcome, judge: str) -> None:
        with self._database:
            self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?)", (os.fsencode(name), outcome, judge))

    def reopen_refused(self) -> None:
        with self._database:
            self._database.execute("UPDATE submissions SET state = 'due' WHERE state = 'refused'")
            self._database.execute(
                "DELETE FROM looked_at WHERE name IN (SELECT name FROM submissions WHERE state = 'due')"
            )

    def count(self, state: str) -> int:
        return self._database.execute("SELECT count(*) FROM submissions WHERE state = ?", (state,)).fetchone()[0]
