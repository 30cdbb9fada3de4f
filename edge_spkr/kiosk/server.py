"""The kiosk's web server.

Other pages on the machine are kept out three ways. The API needs a header that a foreign page cannot send without
a preflight, which is never granted. The Host must be ours, which stops DNS rebinding. And the pages refuse frames.
"""

from __future__ import annotations

import json
import logging
from dataclasses import asdict
from typing import Any

from ..attempt import checked_far
from ..core.header import MODES
from ..errors import EdgeSpkrError, UsageError, missing_extra
from ..live.microphone import Microphone
from ..store import audit
from ..store.audit import Entry
from ..verifier import Verifier
from .admin import Admin, NotSignedIn
from .desk import Desk

try:
    import waitress
    from flask import Flask, Response, abort, request
    from werkzeug.exceptions import HTTPException
except ImportError:
    raise missing_extra("The kiosk", "kiosk") from None

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _field(key: str, kind: type, required: bool = True) -> Any:
    body = request.get_json()
    value = body.get(key) if isinstance(body, dict) else None
    if not isinstance(value, kind) and (required or value is not None):
        raise UsageError(f"The request lacks a proper {key}.")
    return value


def create_app(desk: Desk, host: str) -> Flask:
    app, admin = Flask(__name__), Admin(desk.verifier.store)
    app.config.update(TRUSTED_HOSTS=[host, "localhost", "127.0.0.1"], MAX_CONTENT_LENGTH=4096)

    @app.before_request
    def guard() -> None:
        if request.path.startswith("/api/") and (
            "X-Kiosk" not in request.headers or request.origin not in (None, request.host_url.rstrip("/"))
        ):
            abort(403)
        if request.path.startswith("/api/admin/"):
            admin.check(request.headers.get("Authorization", "").removeprefix("Bearer "))

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.register_error_handler(
        EdgeSpkrError, lambda error: ({"error": str(error)}, 401 if isinstance(error, NotSignedIn) else 400)
    )
    app.register_error_handler(HTTPException, lambda error: ({"error": error.name}, error.code))
    for path, page in (("/", "visitor.html"), ("/admin", "admin.html")):
        app.add_url_rule(path, page, lambda page=page: app.send_static_file(page))

    @app.get("/api/screen")
    def screen() -> dict:
        return asdict(desk.screen)

    @app.post("/api/attempt")
    def attempt() -> dict:
        return asdict(desk.check_in(_field("name", str, required=False)))

    @app.post("/api/cancel")
    def cancel() -> dict:
        desk.cancel()
        return {}

    @app.post("/api/sign-in")
    def sign_in() -> dict:
        return {"token": admin.sign_in(_field("pin", str))}

    @app.post("/api/admin/sign-out")
    def sign_out() -> dict:
        admin.sign_out()
        return {}

    @app.get("/api/admin/overview")
    def overview() -> dict:
        people, entries = desk.verifier.people(), audit.latest(desk.verifier.store, 200)
        return {"people": list(map(asdict, people)), "log": list(map(asdict, entries)), "warning": desk.warning}

    @app.post("/api/admin/enrol")
    def enrol() -> dict:
        if not (consent := _field("consent", str).strip()):
            raise UsageError("Enrolment needs the person's consent.")
        return asdict(desk.enrol(_field("name", str), _field("mode", str), consent))

    @app.post("/api/admin/duplicate")
    def duplicate() -> dict:
        desk.settle_duplicate(_field("keep", bool))
        return {}

    @app.post("/api/admin/remove")
    def remove() -> dict:
        desk.verifier.remove(_field("name", str))
        return {}

    return app


def _print_event(entry: Entry) -> None:
    print(json.dumps({**asdict(entry), **entry.as_event()}), flush=True)


def serve(verifier: Verifier, host: str, port: int, device: str | None, channel: int | None) -> None:
    if host in ("", "0.0.0.0", "::") or not 0 <= port <= 65535:
        raise UsageError("--host must be the one name or address that browsers will use, and --port from 0 to 65535")
    checked_far(verifier.scoring(), MODES)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    app = create_app(Desk(verifier, lambda: Microphone(device, channel), _print_event), host)
    server = waitress.create_server(app, host=host, port=port, max_request_body_size=1 << 16)
    logging.info("The kiosk is at http://%s:%s/", host, getattr(server, "effective_port", port))
    server.run()
