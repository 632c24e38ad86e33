"""Princeton Instruments SPE, versions 2 and 3."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial.polynomial import polyval

from spectro_core.arrays import FloatArray
from spectro_core.errors import DataError
from spectro_study.instrument_files.spectrum import NM, PIXEL, FileSpectrum, Quantity, require_size
from spectro_study.instrument_files.xml_text import parse_xml

_HEADER_BYTES = 4100
_PIXEL_TYPES = {0: "<f4", 1: "<i4", 2: "<i2", 3: "<u2", 8: "<u4"}
_LAST_HEADER_VALUE = b"\x55\x55"


@dataclass(frozen=True)
class _Region:
    width: int
    height: int
    stride: int
    axis: FloatArray | None


def _field(content: bytes, layout: str, offset: int) -> Any:
    return struct.unpack_from(f"<{layout}", content, offset)[0]


def is_spe(content: bytes) -> bool:
    return (
        len(content) >= _HEADER_BYTES
        and content[108:110] in [bytes([code, 0]) for code in _PIXEL_TYPES]
        and (content[4098:4100] == _LAST_HEADER_VALUE or 1 <= _field(content, "f", 1992) < 4)
    )


def read(content: bytes, path: Path) -> list[FileSpectrum]:
    """Return every row of every region of every frame."""
    pixel = np.dtype(_PIXEL_TYPES[_field(content, "h", 108)])
    end = len(content)
    if _field(content, "f", 1992) >= 3:
        end = _field(content, "Q", 678)
        if not _HEADER_BYTES <= end < len(content):
            raise DataError("it is cut short: its XML footer is missing")
        frames, stride, regions = _layout_3(parse_xml(content[end:]))
    else:
        frames, stride, regions = _layout_2(content, pixel.itemsize)
    require_size(frames * sum(r.height for r in regions), max(r.width for r in regions))
    if any(
        min(r.width, r.height) < 1 or r.width * r.height * pixel.itemsize > r.stride
        for r in regions
    ):
        raise DataError("its header is damaged: a region does not fit its own size")
    if sum(r.stride for r in regions) > stride or _HEADER_BYTES + frames * stride > end:
        raise DataError(f"it is cut short: its header claims {frames} frames")

    axes = [np.arange(1.0, r.width + 1) if r.axis is None else r.axis for r in regions]
    spectra = []
    for frame in range(frames):
        offset = _HEADER_BYTES + frame * stride
        for index, (region, axis) in enumerate(zip(regions, axes, strict=True)):
            rows = np.frombuffer(content, pixel, region.width * region.height, offset).astype(float)
            unit = PIXEL if region.axis is None else NM
            spectra += [
                FileSpectrum(
                    axis,
                    unit,
                    values,
                    Quantity.COUNTS,
                    name=f"frame {frame}, region {index}, row {row}",
                )
                for row, values in enumerate(rows.reshape(region.height, region.width))
            ]
            offset += region.stride
    return spectra


def _layout_2(content: bytes, pixel_bytes: int) -> tuple[int, int, list[_Region]]:
    width, height = _field(content, "H", 42), _field(content, "H", 656)
    # Coefficients beyond the stated order can be left over from an earlier calibration.
    order = _field(content, "B", 3101)
    coefficients = struct.unpack_from("<6d", content, 3263)[: order + 1]
    axis = None
    if _field(content, "B", 3098) and any(coefficients[1:]) and coefficients[:2] != (0, 1):
        axis = np.asarray(polyval(np.arange(1.0, width + 1), coefficients))
    stride = width * height * pixel_bytes
    return _field(content, "i", 1446), stride, [_Region(width, height, stride, axis)]


def _layout_3(footer: Element) -> tuple[int, int, list[_Region]]:
    frame = footer.find("{*}DataFormat/{*}DataBlock")
    if frame is None or not len(frame):
        raise DataError("its XML footer describes no frames")
    regions = []
    for block in frame:
        ids = f"{frame.get('calibrations', '')},{block.get('calibrations', '')}".split(",")
        own = {
            each.tag.rpartition("}")[2]: each
            for each in footer.findall("{*}Calibrations/*")
            if each.get("id") in ids
        }
        width, height, stride = (int(block.attrib[key]) for key in ("width", "height", "stride"))
        regions.append(_Region(width, height, stride, _axis_3(own, width)))
    return int(frame.attrib["count"]), int(frame.attrib["stride"]), regions


def _axis_3(calibrations: dict[str, Element], width: int) -> FloatArray | None:
    mapping = calibrations.get("WavelengthMapping")
    if mapping is None:
        return None
    if listed := mapping.findtext("{*}Wavelength"):
        axis = np.array(listed.split(","), dtype=float)
    else:
        # After an IntelliCal calibration, each wavelength is paired with its error.
        pairs = (mapping.findtext("{*}WavelengthError") or "").split()
        axis = np.array([pair.partition(",")[0] for pair in pairs], dtype=float)
    if axis.size > width:
        sensor = calibrations["SensorMapping"].attrib
        first, binning = int(sensor["x"]), int(sensor["xBinning"])
        axis = axis[first : first + width * binning].reshape(width, binning).mean(axis=1)
    return axis
