"""What one worker holds: the open index, its threads and its caches."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from wold_index.errors import WoldIndexError
from wold_index.index.facade import Index
from wold_index.parallel import thread_count
from wold_index.service.access import Access
from wold_index.service.failures import trouble_of
from wold_index.service.limits import Limits
from wold_index.service.metrics import Metrics
from wold_index.service.thumbnails import Thumbnails

# Each kind of work has its own threads, so that a long upload, a page of thumbnails or a writer
# waiting for the lock holds up no search. Their number bounds the pixels in memory.
Lane = Literal["quick", "heavy", "pictures", "sources", "write"]

_log = logging.getLogger("wold_index")


class Service:
    """`trouble` says why the latest commit cannot be opened. The one before is served meanwhile."""

    def __init__(self, index: Index, access: Access, limits: Limits) -> None:
        self._index, self.access, self.limits = index, access, limits
        self.metrics, self.thumbnails = Metrics(), Thumbnails()
        self.trouble: str | None = None
        cores = min(max(thread_count(None), 2), 8)
        threads: dict[Lane, int] = {"quick": 2, "heavy": cores, "pictures": cores, "write": 1}
        threads["sources"] = 1  # so a large raster is shrunk once, however many are asking for it
        self.lanes = {lane: ThreadPoolExecutor(count, lane) for lane, count in threads.items()}

    def latest(self) -> Index:
        """Looking before every request lets a client read its own writes from any worker."""
        try:
            self._index.refresh()
            self.trouble = None
        except WoldIndexError as error:
            if self.trouble is None:
                _log.error("%s", error)
            self.trouble = trouble_of(error)
        return Index(self._index.snapshot)
