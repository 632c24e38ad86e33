"""The SQLite file of a study: making it, opening it, and saying what is wrong with it."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from spectro_core.errors import StudyError

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"SPEC")
_BUSY_TIMEOUT_S = 5.0
_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk that holds {} is full. Free some space.",
    sqlite3.SQLITE_READONLY: "The study {} is read-only. Check the folder's permissions.",
    sqlite3.SQLITE_CANTOPEN: "The study {} cannot be opened. Check the folder's permissions.",
    sqlite3.SQLITE_BUSY: "Another program holds the study {}. Close it and try again.",
    sqlite3.SQLITE_IOERR: "The disk that holds {} is full, failing or disconnected.",
    sqlite3.SQLITE_CORRUPT: "The database of {} is damaged. Keep a copy, and restore a backup.",
    sqlite3.SQLITE_NOTADB: "The database of {} is damaged. Keep a copy, and restore a backup.",
}


class Database:
    """Each thread has its own connection, so that a reader never waits for a commit."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder.absolute() / FILE_NAME
        self.writable = os.access(folder, os.W_OK) and os.access(self.path, os.W_OK)
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            # SQLite cannot make its side files in a read-only folder, and without them has no need.
            frozen = not self.writable and not Path(f"{self.path}-wal").exists()
            connection = sqlite3.connect(
                f"file:{quote(str(self.path))}?{'immutable=1' if frozen else 'mode=rw'}",
                timeout=_BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            self._connections.append(connection)
            connection.row_factory = sqlite3.Row
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
            )
            self._local.connection = connection
        own: sqlite3.Connection = self._local.connection
        return own

    def create_schema(self) -> None:
        schema = files(__package__).joinpath("schema.sql").read_text("utf-8")
        with self.explained():
            self.connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {schema}"
                f"PRAGMA user_version = {FORMAT_VERSION};"
                f"PRAGMA application_id = {_APPLICATION_ID}; COMMIT;"
            )

    def require_known_format(self) -> None:
        if not self.path.is_file():
            raise StudyError(f"There is no study in {self.folder}. Make one with 'spectro init'.")
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise StudyError(f"The database of {self.folder} is damaged, or is not a study.")
        if self.value("PRAGMA user_version") > FORMAT_VERSION:
            raise StudyError(f"{self.folder} was made by a newer version. Upgrade spectro-gui.")

    def rows(self, query: str, *parameters: object) -> Iterator[sqlite3.Row]:
        with self.explained():
            yield from self.connection.execute(query, parameters)

    def row(self, query: str, *parameters: object) -> sqlite3.Row | None:
        with self.explained():
            rows: list[sqlite3.Row] = self.connection.execute(query, parameters).fetchall()
        return rows[0] if rows else None

    def value(self, query: str, *parameters: object) -> Any:
        row = self.row(query, *parameters)
        return row and row[0]

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Commit durably or not at all. One inside another joins it. Reads see one moment."""
        with self.explained():
            connection = self.connection
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                connection.commit()
            finally:
                connection.rollback()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            fallback = "The database of {} is damaged or was altered: " + str(error)
            raise StudyError(_CAUSES.get(code, fallback).replace("{}", str(self.folder))) from error

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
