"""Copying a study while it is in use. A backup is itself a study folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from spectro_core.errors import StudyError
from spectro_study.database import FILE_NAME
from spectro_study.study import Study, make_private_folder


def back_up(study: Study, folder: Path) -> None:
    _copy(study, folder)
    study.note("backed up", to=str(folder.resolve()))


def restore(backup: Study, folder: Path) -> None:
    """Make a study from a backup, in a new folder: a damaged study is never overwritten."""
    _copy(backup, folder)
    with Study(folder, who=backup.trail.who) as study:
        study.note("restored from a backup", source=str(backup.folder.resolve()))


def _copy(study: Study, folder: Path) -> None:
    make_private_folder(folder)
    partial = folder / f"{FILE_NAME}.partial"
    partial.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(partial)) as copy:
            study.database.connection.backup(copy)
            if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise StudyError(f"The database of {study.folder} is damaged. Nothing was copied.")
        partial.replace(folder / FILE_NAME)
    except sqlite3.Error as error:
        raise StudyError(f"The copy to {folder} failed: {error}.") from error
    finally:
        partial.unlink(missing_ok=True)
