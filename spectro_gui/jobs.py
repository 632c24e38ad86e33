"""Bringing the results of other threads back to the window's."""

import gc
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from spectro_core.errors import SpectroError, file_error_words
from spectro_station.log import log_error

T = TypeVar("T")
OnError = Callable[[Exception], object]


def error_words(error: BaseException) -> str:
    if isinstance(error, SpectroError):
        return str(error)
    if isinstance(error, OSError):
        return file_error_words(error)
    log_error(error)
    return f"Something unexpected went wrong ({type(error).__name__}). The log has the details."


def collect_garbage_on_this_thread(owner: QObject) -> None:
    """Qt crashes if a widget is freed on another thread, where Python's collector may run."""

    def collect() -> None:
        counts, limits = gc.get_count(), gc.get_threshold()
        if counts[0] > limits[0]:
            gc.collect(2 if counts[2] > limits[2] else 1 if counts[1] > limits[1] else 0)

    gc.freeze()  # What the imports made never dies, and scanning it would stall the window.
    gc.disable()
    timer = QTimer(owner, interval=200)
    timer.timeout.connect(collect)
    timer.start()


class Jobs(QObject):
    """Once closed it calls nothing more, as the widgets that asked are gone."""

    _finished = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.pending = 0
        self._closed = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def watch(self, future: Future[T], done: Callable[[T], object], failed: OnError) -> None:
        def announce(_: Future[T]) -> None:
            with suppress(RuntimeError):  # The window has been destroyed.
                self._finished.emit((future, done, failed))

        self.pending += 1
        future.add_done_callback(announce)

    def close(self) -> None:
        self._closed = True

    def _deliver(self, job: tuple[Future[Any], Callable[[Any], object], OnError]) -> None:
        future, done, failed = job
        self.pending -= 1
        if self._closed:
            return
        if isinstance(error := future.exception(), Exception):
            failed(error)
        else:
            done(future.result())
