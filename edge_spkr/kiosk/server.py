"""The kiosk's web server: the admin page's, with the visitor's page added."""

from __future__ import annotations

import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..access.admin import web
from ..access.admin.web import field
from ..attempt import checked_far
from ..core.header import MODES
from ..live.microphone import Microphone
from ..verifier import Verifier
from .desk import Desk
from .events import Events

if TYPE_CHECKING:
    from flask import Flask

PAGES = Path(__file__).parent / "static"


def create_app(desk: Desk, host: str) -> Flask:
    app = web.create_app(desk, host)
    web.add_file(app, "/", PAGES / "visitor.html")
    web.add_file(app, "/static/visitor.js", PAGES / "visitor.js")

    @app.get("/api/screen")
    def screen() -> dict:
        return asdict(desk.stage.screen(web.request.args.get("job", "")))

    @app.post("/api/attempt")
    def attempt() -> dict:
        return asdict(desk.check_in(field("name", str, required=False)))

    @app.post("/api/cancel")
    def cancel() -> dict:
        desk.stage.cancel(field("job", str))
        return {}

    @app.post("/api/admin/duplicate")
    def duplicate() -> dict:
        desk.studio.settle_duplicate(field("job", str), field("keep", bool))
        return {}

    return app


def serve(
    verifier: Verifier,
    host: str,
    port: int,
    device: str | None,
    channel: int | None,
    *,
    learn: bool,
    guesses_a_month: int,
) -> None:
    checked_far(verifier.scoring(), MODES)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    publish = Events(sys.stdout.fileno()).publish
    desk = Desk(verifier, lambda: Microphone(device, channel), publish, learn=learn, guesses_a_month=guesses_a_month)
    server, address = web.bind(create_app(desk, host), host, port)
    logging.info("The kiosk is at %s", address)
    server.run()
