"""AvaSoft's binary files. They hold raw counts, and no processed result."""

from pathlib import Path

import numpy as np
from numpy.polynomial.polynomial import polyval

from spectro_core.errors import DataError
from spectro_core.extras import optional_library
from spectro_study.instrument_files.spectrum import (
    NM,
    FileSpectrum,
    Quantity,
    if_measured,
    require_size,
)

# Positions, in floats, of the five coefficients, the first and last pixel, and the data.
_POSITIONS = {60.0: (1, 15, 19), 70.0: (74, 79, 100)}
_MAX_TRAILING_FLOATS = 16
# In real files 0 is scope, 4 irradiance and 5 reflectance: avaread's names swap the last two.
_MODES_WITH_A_WHITE = (1, 2, 3, 5)


def is_version_6_or_7(content: bytes) -> bool:
    return len(content) >= 4 and float(np.frombuffer(content, "<f4", 1)[0]) in _POSITIONS


def read_version_6_or_7(content: bytes, path: Path) -> list[FileSpectrum]:
    floats = np.frombuffer(content, "<f4", len(content) // 4).astype(float)
    coefficients, pixel_range, start = _POSITIONS[floats[0]]
    first, last = floats[pixel_range : pixel_range + 2]
    require_size(1, last - first + 1)
    pixels, data = int(last - first + 1), floats[start:]
    # Only the length tells one array from three. The exposure and averages follow them.
    arrays = next((n for n in (3, 1) if 2 <= data.size - n * pixels <= _MAX_TRAILING_FLOATS), 0)
    if not arrays or len(content) % 4:
        raise DataError(f"it is cut short or damaged: its length does not fit {pixels} pixels")
    axis = np.asarray(polyval(first + np.arange(pixels), floats[coefficients : coefficients + 5]))
    sample, *others = data[: arrays * pixels].reshape(pixels, arrays).T
    white, dark = others or (None, None)
    exposure_ms = float(data[arrays * pixels])
    return [
        FileSpectrum(
            axis, NM, sample, Quantity.COUNTS, sample, dark, if_measured(white), exposure_ms
        )
    ]


def read_version_8(content: bytes, path: Path) -> list[FileSpectrum]:
    avaread = optional_library("avaread.reader", "files")
    if content.startswith(b"STR"):
        raise DataError("it is an AvaSoft series. Export its spectra from AvaSoft as text")
    try:
        channels = avaread.read_file(path).channels
    except avaread.AvaReadException as error:  # It descends from BaseException.
        raise DataError(str(error)) from error
    spectra = []
    for channel in channels:
        axis, sample, dark, white = channel.data.astype(float).T
        if axis.size != len(channel):
            raise DataError("it is cut short")
        has_white = channel.measurementEnum in _MODES_WITH_A_WHITE
        spectra.append(
            FileSpectrum(
                axis,
                NM,
                sample,
                Quantity.COUNTS,
                sample,
                dark,
                if_measured(white) if has_white else None,
                float(channel.exposure),
                str(channel.serial),
            )
        )
    return spectra
