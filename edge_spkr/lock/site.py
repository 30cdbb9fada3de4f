"""The admin page, as the lock serves it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from ..access.admin.site import Plan
from ..errors import missing_extra
from ..store.lockout import Lockout
from ..terms import Mode
from ..verifier import Verifier
from . import arming
from .config import GATE, AdminConfig, LockConfig


class LockSite:
    kind = "lock"

    def __init__(self, config: LockConfig, verifier: Verifier) -> None:
        self._config, self.verifier = config, verifier
        self.modes: tuple[Mode, ...] = (config.mode,)

    def lockout(self, name: str | None) -> Lockout | None:
        return Lockout(self.verifier.store, GATE, self._config.lockout) if name is None else None

    def enrol(self, plan: Plan) -> dict[str, Any]:
        return {"text": arming.arm(self.verifier, self._config, asdict(plan))}

    def armed(self) -> str | None:
        return arming.instructions(self.verifier.store, self._config)

    def disarm(self) -> None:
        arming.disarm(self.verifier.store)


@contextmanager
def serving(site: LockSite, admin: AdminConfig) -> Iterator[str]:
    """Gives the page's address."""
    try:
        from ..access.admin import web
    except ImportError:
        raise missing_extra("The admin page", "kiosk") from None
    server, address = web.bind(web.create_app(site, admin.host), admin.host, admin.port)
    threading.Thread(target=server.run, daemon=True).start()
    try:
        yield f"{address}admin"
    finally:
        server.close()
