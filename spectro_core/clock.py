"""Time, passed in so that cohorts and tests need not wait."""

import time
from datetime import UTC, datetime, timedelta


class Clock:
    """The wall clock."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def wait(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))


class InstantClock(Clock):
    """Tells the real time but never waits, and can be put forward."""

    def __init__(self) -> None:
        self._offset = timedelta()

    def now(self) -> datetime:
        return super().now() + self._offset

    def wait(self, seconds: float) -> None:
        pass

    def advance(self, interval: timedelta) -> None:
        self._offset += interval
