"""Frames and arrays as the bytes that the database holds."""

import io
import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from spectro_core.arrays import FloatArray
from spectro_core.frames import Capture, Frame, Settings


def floats_to_bytes(values: FloatArray) -> bytes:
    return values.astype("<f8").tobytes()


def floats_from_bytes(content: bytes) -> FloatArray:
    return np.frombuffer(content, "<f8")


def capture_to_bytes(capture: Capture) -> bytes:
    """Write a line of JSON, then the tissue counts and the reference counts as two .npy arrays."""
    frames = capture.dark + capture.lit
    conditions = [
        {
            "lit": index >= len(capture.dark),
            "taken_at": frame.taken_at.isoformat(),
            "serial": frame.serial,
            "settings": asdict(frame.settings),
            "has_reference": frame.reference is not None,
        }
        for index, frame in enumerate(frames)
    ]
    buffer = io.BytesIO()
    buffer.write(json.dumps(conditions).encode() + b"\n")
    np.save(buffer, np.array([frame.tissue for frame in frames]))
    np.save(buffer, np.array([f.reference for f in frames if f.reference is not None]))
    return buffer.getvalue()


def capture_from_bytes(content: bytes) -> Capture:
    buffer = io.BytesIO(content)
    conditions: list[dict[str, Any]] = json.loads(buffer.readline())
    tissue = np.lib.format.read_array(buffer, allow_pickle=False)
    references = list(np.lib.format.read_array(buffer, allow_pickle=False))
    frames: tuple[list[Frame], list[Frame]] = [], []
    for each, counts in zip(conditions, tissue, strict=True):
        frames[each["lit"]].append(
            Frame(
                counts,
                references.pop(0) if each["has_reference"] else None,
                Settings(**each["settings"]),
                datetime.fromisoformat(each["taken_at"]),
                each["serial"],
            )
        )
    return Capture(tuple(frames[0]), tuple(frames[1]))
