"""When to caption the clips that wait: soon enough to be prompt, and late enough to batch."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

PAUSE = 1.0  # seconds between looks at the clock while no clip arrives

_SHORTEST_WAIT, _LONGEST_WAIT = 2.0, 60.0
_WAITS_FOR_A_CALL = 10  # so small batches cost at most a tenth of the time


class Pace:
    """The rule for when a batch is due. Batches double from one clip, so the first come at once.

    A clip waits for others in proportion to the time that the last batch took. So a quick system
    gives its captions within seconds, and a slow one still gets several clips at a time.
    """

    def __init__(self) -> None:
        self._clips, self._wait = 1, _SHORTEST_WAIT

    def is_due(self, clips: int, seconds_waited: float) -> bool:
        return clips >= self._clips or seconds_waited >= self._wait

    @contextmanager
    def timing(self, clips: int) -> Iterator[None]:
        """Time a block that captions a batch of so many clips."""
        start = time.monotonic()
        yield
        wait = _WAITS_FOR_A_CALL * (time.monotonic() - start)
        self._wait = min(max(_SHORTEST_WAIT, wait), _LONGEST_WAIT)
        self._clips = max(self._clips, 2 * clips)
