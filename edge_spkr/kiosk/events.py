"""The kiosk's events, as lines of JSON for the host application."""

from __future__ import annotations

import json
import os
import select
from dataclasses import asdict

from ..errors import EdgeSpkrError
from ..store.audit import Entry

PATIENCE_SECONDS = 1.0


class Events:
    """An event that the host cannot be given is an error, and is not kept for later: it would check in someone who was
    told that the kiosk is out of order."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def publish(self, entry: Entry) -> None:
        line = json.dumps({**asdict(entry), **entry.as_event()}) + "\n"
        try:
            # A pipe that is writable has room for a whole line.
            if not select.select([], [self._descriptor], [], PATIENCE_SECONDS)[1]:
                raise EdgeSpkrError("whatever reads the kiosk's events has stalled")
            os.write(self._descriptor, line.encode())
        except OSError as error:
            raise EdgeSpkrError(f"whatever read the kiosk's events has stopped ({error.strerror})") from None
