"""A detector that is run by its vendor's software, and reached through the files it exports.

This serves cameras with no public protocol, such as the 4 Quik 05A. Tested on real folders.
"""

import time
from pathlib import Path

import numpy as np
from pydantic import Field

from spectro_core.errors import DataError, DeviceError
from spectro_core.frames import DetectorInfo, Frame, Settings
from spectro_core.spectrum import is_same_axis
from spectro_drivers.options import Context, DetectorDriver

_POLL_S = 0.05
_Stamp = tuple[int, int]


class WatchedFolderOptions(DetectorDriver):
    """`example` is any file from this camera, for its axis. Tracks count a file's spectra from 0.

    A file is taken once it has stood unchanged for `settle_s` and holds the whole axis.
    """

    folder: str
    example: str
    serial: str
    saturation_counts: float = Field(gt=0)
    pattern: str = "*"
    tissue_track: int = Field(0, ge=0)
    reference_track: int | None = Field(None, ge=0)
    settle_s: float = Field(0.5, ge=0.05, le=60)

    @property
    def previews(self) -> bool:
        return False

    def open_detector(self, context: Context) -> "WatchedFolder":
        return WatchedFolder(self, context)


class WatchedFolder:
    def __init__(self, options: WatchedFolderOptions, context: Context) -> None:
        self._options, self._context = options, context
        self._folder = context.folder / options.folder
        self._settings = Settings(exposure_ms=1.0)
        self._old = self._listing()
        self._since_ns = time.time_ns()
        self._watching: dict[Path, tuple[_Stamp, float]] = {}
        self._taken: set[Path] = set()
        wavelengths_nm, _ = context.read_tracks(context.folder / options.example)
        self.info = DetectorInfo(
            "Watched folder",
            options.serial,
            wavelengths_nm,
            options.saturation_counts,
            (1.0,),
            stale_frames=0,
            simulated=False,
            settings_verified=False,
        )

    def identify(self) -> str:
        return f"{self.info.name} {self._folder}"

    def configure(self, settings: Settings) -> None:
        self._settings = settings

    def expose(self, *, on_pulse: bool) -> None:
        """Everything that is there now is old, whoever it was meant for."""
        self._old, self._watching = self._listing(), {}
        # File systems round their times, FAT to 2 s.
        self._since_ns = time.time_ns() - 2_000_000_000

    def read(self) -> Frame | None:
        time.sleep(_POLL_S)
        now = time.monotonic()
        for path, stamp in sorted(self._listing().items(), key=lambda item: item[1]):
            if self._old.get(path) == stamp or stamp[0] < self._since_ns or self._was_growing(path):
                continue
            seen, since = self._watching.get(path, (None, now))
            if seen != stamp:
                self._watching[path] = stamp, now
            elif now - since >= self._options.settle_s and (frame := self._take(path, now - since)):
                return frame
        return None

    def close(self) -> None:
        pass

    def _was_growing(self, path: Path) -> bool:
        """Tell a file that was already being written from one that is overwritten afresh."""
        return (
            path in self._old and self._old[path][0] >= self._since_ns and path not in self._taken
        )

    def _take(self, path: Path, still_for_s: float) -> Frame | None:
        options = self._options
        try:
            wavelengths_nm, tracks = self._context.read_tracks(path)
            if not is_same_axis(wavelengths_nm, self.info.wavelengths_nm):
                raise DataError("its axis is not that of the example file")
            if len(tracks) <= max(options.tissue_track, options.reference_track or 0):
                raise DataError(f"it has only {len(tracks)} spectra")
            if not np.isfinite(tracks).all():
                raise DataError("it has missing values")
        except (DataError, OSError) as error:
            if still_for_s < 10 * options.settle_s:
                return None  # Its writer may only have paused.
            raise DeviceError(f"The file {path.name} cannot be a frame: {error}") from error
        self._taken = {path}
        reference = None if options.reference_track is None else tracks[options.reference_track]
        taken_at = self._context.clock.now()
        return Frame(
            tracks[options.tissue_track], reference, self._settings, taken_at, options.serial
        )

    def _listing(self) -> dict[Path, _Stamp]:
        if not self._folder.is_dir():
            raise DeviceError(f"The watched folder {self._folder} is not there.")
        stamps = {}
        for path in self._folder.glob(self._options.pattern):
            try:
                if path.is_file() and not path.name.startswith((".", "~")):
                    status = path.stat()
                    stamps[path] = status.st_mtime_ns, status.st_size
            except FileNotFoundError:
                continue  # A temporary file that its writer has just renamed.
        return stamps
