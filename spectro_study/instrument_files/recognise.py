"""Choosing the reader for a file, and checking what it returns."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from spectro_core.errors import DataError, SpectroError
from spectro_study.instrument_files import avantes, jcamp_dx, libraries, matlab, procspec, spe, text
from spectro_study.instrument_files.spectrum import FileSpectrum
from spectro_study.sheets import decode, read_bytes, workbook_texts

MAX_BYTES = 200_000_000
_SNIFF_BYTES = 65_536
_HEAD_BYTES = 2_000_000

Reader = Callable[[bytes, Path], list[FileSpectrum]]


def read_spectra(path: Path | str) -> list[FileSpectrum]:
    """Return every spectrum in a file, in the file's order, with its axis and values as stored."""
    path = Path(path)
    content = read_bytes(path, MAX_BYTES)
    try:
        with np.errstate(all="ignore"):
            spectra = _reader_for(content)(content, path)
            _require_sound(spectra)
    except DataError as error:
        cause = str(error).removeprefix(f"{path} ").removesuffix(".")
        raise DataError(f"{path} cannot be read: {cause}.") from error
    except SpectroError as error:
        raise DataError(f"{path} cannot be read. {error}") from error
    except Exception as error:  # Libraries raise whatever a damaged file leads them to.
        raise DataError(f"{path} cannot be read: it is cut short or damaged ({error}).") from error
    return spectra


def _reader_for(content: bytes) -> Reader:
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            is_workbook = "xl/workbook.xml" in archive.namelist()
        return _read_workbook if is_workbook else procspec.read
    if content[:3] in (b"AVS", b"STR") and content[3:5].isdigit() and b"\0" in content[:100]:
        return avantes.read_version_8
    if content.startswith(b"Andor Technology"):
        return libraries.read_sif
    if content.startswith(b"MATLAB ") and b"MAT-file" in content[:30]:
        return matlab.read
    if avantes.is_version_6_or_7(content):
        return avantes.read_version_6_or_7
    if spe.is_spe(content):
        return spe.read
    if content[1:2] in (b"K", b"L", b"M") and b"\0" in content[2:8]:
        return libraries.read_spc
    head = content[:_SNIFF_BYTES]
    if len(head.translate(None, bytes([*range(1, 9), *range(14, 26)]))) < 0.99 * len(head):
        raise DataError("it is a binary file of a format that is not supported")
    return _read_text


def _read_text(content: bytes, path: Path) -> list[FileSpectrum]:
    # A large file of another kind is refused on its beginning alone.
    if len(content) > _HEAD_BYTES and not re.search(
        r"\d[\s,;|\"]+[-\d]", decode(content[:_HEAD_BYTES], path)
    ):
        raise DataError("it has no rows of a wavelength and a value")
    decoded = decode(content, path).replace("\r\n", "\n").replace("\r", "\n").replace("\x1a", "")
    if decoded.lstrip()[:7].upper() == "##TITLE":
        return jcamp_dx.read(decoded)
    return text.read(decoded)


def _read_workbook(content: bytes, path: Path) -> list[FileSpectrum]:
    sheets = [each for each in workbook_texts(content, path) if text.has_numeric_rows(each)]
    return [spectrum for each in sheets for spectrum in text.read(each)]


def _require_sound(spectra: list[FileSpectrum]) -> None:
    if not spectra:
        raise DataError("it holds no spectrum")
    for each in spectra:
        arrays = [a for a in (each.values, each.sample, each.dark, each.white) if a is not None]
        if each.axis.size < 2 or any(a.shape != each.axis.shape for a in arrays):
            raise DataError("it is cut short or damaged: its arrays differ in length")
    for axis in {id(each.axis): each.axis for each in spectra}.values():
        # Merged channels may step back once or twice, but an axis keeps to one direction.
        steps = np.diff(axis)
        if not np.isfinite(axis).all() or max(np.mean(steps > 0), np.mean(steps < 0)) < 0.98:
            raise DataError("its axis neither rises nor falls throughout, so it is no spectrum")
