"""Andor SIF and Galactic SPC, each through its library."""

import io
import struct
from pathlib import Path

import numpy as np

from spectro_core.errors import DataError
from spectro_core.extras import optional_library
from spectro_study.instrument_files.spectrum import (
    NM,
    PIXEL,
    UNKNOWN,
    FileSpectrum,
    named_quantity,
    named_unit,
    require_size,
    unit_by_range,
)


class _EndingFile(io.BytesIO):
    """sif-parser would read for ever at the end of a file that is cut short."""

    def read(self, size: int | None = -1) -> bytes:
        if not (content := super().read(size)) and size:
            raise DataError("it is cut short")
        return content


def read_sif(content: bytes, path: Path) -> list[FileSpectrum]:
    sif_parser = optional_library("sif_parser", "files")
    _, size, images, _ = sif_parser._sif_open._open(_EndingFile(content))
    require_size(images * size[1], size[0])
    frames, info = sif_parser.np_open(path)
    width = frames.shape[-1]
    calibration = sif_parser.utils.extract_calibration(info)
    if calibration is None:
        calibration = np.arange(1.0, width + 1)
    if info.get("xbin", 1) != 1:
        raise DataError(
            "its pixels are binned, so its wavelengths are uncertain. Export it as text"
        )
    axes = np.broadcast_to(calibration, (len(frames), width)).astype(float)
    quantity = named_quantity(info["DataType"].decode("latin-1"), frames)
    exposure_ms = 1000 * float(info["ExposureTime"])
    # The stored polynomial gives nm, even where the axis is labelled as Raman shift.
    return [
        FileSpectrum(
            axis,
            PIXEL if unit_by_range(axis) == PIXEL else NM,
            row,
            quantity,
            exposure_ms=exposure_ms,
        )
        for axis, frame in zip(axes, frames.astype(float), strict=True)
        for row in frame
    ]


def read_spc(content: bytes, path: Path) -> list[FileSpectrum]:
    if content[1:2] == b"M":
        raise DataError("it is in Galactic's old SPC format. Save it in the new one")
    order, own_axes = "<" if content[1:2] == b"K" else ">", content[0] & 0x40
    (points,), (subfiles,) = (struct.unpack_from(f"{order}I", content, at) for at in (4, 24))
    require_size(max(subfiles, 1), 2 if own_axes else points)
    file = optional_library("spcfile", "files").SPCFile(path)
    spectra = []
    for subfile in file.subfiles:
        axis, values = np.asarray(subfile.x, dtype=float), np.asarray(subfile.y, dtype=float)
        unit, quantity = named_unit(file.x_unit) or UNKNOWN, named_quantity(file.y_unit, values)
        spectra.append(FileSpectrum(axis, unit, values, quantity))
    return spectra
