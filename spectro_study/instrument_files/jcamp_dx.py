"""JCAMP-DX, read through the jcamp library and checked, and written as plain points."""

import io
import re
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from spectro_core.errors import DataError
from spectro_core.extras import optional_library
from spectro_core.spectrum import Modality, Spectrum
from spectro_study.instrument_files.spectrum import (
    UNKNOWN,
    FileSpectrum,
    Quantity,
    if_measured,
    named_quantity,
    named_unit,
    require_size,
)

_MAX_POINTS = 2_000_000


def read(text: str) -> list[FileSpectrum]:
    jcamp = optional_library("jcamp", "files")
    if len(re.findall(r"(?im)^\s*##TITLE", text)) > len(re.findall(r"(?im)^\s*##END\s*=", text)):
        raise DataError("it is cut short: a block has no ##END")
    data = re.sub(r"(?m)^\s*##.*|\$\$.*", "", text)
    claimed = [float(count) for count in re.findall(r"(?i)##NPOINTS= *(\d+)", text)]
    # In compressed data, S to Z and s begin a count of repeats.
    repeats = [10.0 ** min(len(digits), 99) for digits in re.findall(r"[S-Zs](\d{3,})", data)]
    if max(sum(claimed), sum(repeats)) > _MAX_POINTS:
        require_size(0, max(sum(claimed), sum(repeats)))
    if re.search(r"(?im)^##(?:FIRST|LAST|MIN|MAX|DELTA)[XY]= *-?\d+,\d", text) or re.search(
        r"(?m)^ *-?\d+,\d+, +-?\d+,\d+ *$", data
    ):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)  # The library would read twice the points.
    lines = re.sub(r"\$\$.*", "", text).splitlines(keepends=True)
    with redirect_stdout(io.StringIO()) as complaints:
        document = jcamp.read(lines)
    if "Y-Check failed" in complaints.getvalue():
        raise DataError("it is damaged: the check value at the start of a line is wrong")
    blocks = [each for each in document.get("children") or [document] if len(each["y"])]
    spectra = [_spectrum(block) for block in blocks]
    return (
        _spectrasuite(spectra) if "SPECTRASUITE" in str(document.get("title")).upper() else spectra
    )


def _spectrum(block: dict[str, Any]) -> FileSpectrum:
    axis, values = np.asarray(block["x"], dtype=float), np.asarray(block["y"], dtype=float)
    if not axis.size == values.size == block.get("npoints", axis.size):
        raise DataError(f"it has {values.size} values, but NPOINTS is {block.get('npoints')}")
    unit = named_unit(str(block.get("xunits", ""))) or UNKNOWN
    quantity = named_quantity(str(block.get("yunits", "")), values)
    return FileSpectrum(axis, unit, values, quantity, name=str(block.get("title", "")))


def _spectrasuite(blocks: list[FileSpectrum]) -> list[FileSpectrum]:
    """Its blocks all say 'Transmission', and all hold raw counts."""
    dark, white = (
        next((each.values for each in blocks if f"{title} SPECTRUM" in each.name.upper()), None)
        for title in ("DARK", "REFERENCE")
    )
    return [
        replace(
            each, quantity=Quantity.COUNTS, sample=each.values, dark=dark, white=if_measured(white)
        )
        for each in blocks
        if each.values is not dark and each.values is not white
    ]


def to_jcamp(spectrum: Spectrum, title: str) -> str:
    axis, values = spectrum.wavelengths_nm.tolist(), spectrum.values.tolist()
    fields = {
        "TITLE": re.sub(r"[^ -~]|##|\$\$", " ", title)[:70],
        "JCAMP-DX": "4.24",
        "DATA TYPE": "UV/VIS SPECTRUM",
        "ORIGIN": "spectro-gui",
        "OWNER": "",
        "XUNITS": "NANOMETERS",
        "YUNITS": "REFLECTANCE" if spectrum.modality is Modality.REFLECTANCE else "ARBITRARY UNITS",
        "XFACTOR": 1,
        "YFACTOR": 1,
        "FIRSTX": axis[0],
        "LASTX": axis[-1],
        "FIRSTY": values[0],
        "NPOINTS": len(axis),
        "XYPOINTS": "(XY..XY)",
    }
    lines = [f"##{name}={value}" for name, value in fields.items()]
    lines += [f"{x!r}, {y!r}" for x, y in zip(axis, values, strict=True)]
    return "\r\n".join([*lines, "##END=", ""])
