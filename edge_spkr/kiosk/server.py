"""The kiosk's web server.

Other pages on the machine are kept out three ways. The API needs a header that a foreign page cannot send without
a preflight, which is never granted. The Host must be ours, which stops DNS rebinding. And the pages refuse frames.
"""

from __future__ import annotations

import json
import logging
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from ..attempt import checked_far
from ..core.header import MODES
from ..errors import EdgeSpkrError, UsageError, missing_extra
from ..live.microphone import Microphone
from ..store.audit import Entry
from ..verifier import Verifier
from .admin import Admin, NotSignedIn
from .desk import Desk
from .office import Office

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
    app, admin, office = Flask(__name__), Admin(desk.verifier.store), Office(desk)
    app.config.update(MAX_CONTENT_LENGTH=4096)

    @app.before_request
    def guard() -> None:
        if urlsplit(request.host_url).hostname not in (host.lower(), "localhost", "127.0.0.1"):
            abort(400)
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
        return asdict(desk.stage.screen(request.args.get("job", "")))

    @app.post("/api/attempt")
    def attempt() -> dict:
        return asdict(desk.check_in(_field("name", str, required=False)))

    @app.post("/api/cancel")
    def cancel() -> dict:
        desk.stage.cancel(_field("job", str))
        return {}

    @app.post("/api/sign-in")
    def sign_in() -> dict:
        token = admin.sign_in(_field("pin", str))
        office.forget_held()
        return {"token": token}

    _add_admin_routes(app, desk, admin, office)
    return app


def _add_admin_routes(app: Flask, desk: Desk, admin: Admin, office: Office) -> None:

    @app.post("/api/admin/sign-out")
    def sign_out() -> dict:
        admin.sign_out()
        office.forget_held()
        return {}

    @app.get("/api/admin/overview")
    def overview() -> dict:
        return office.overview()

    @app.get("/api/admin/log.csv")
    def log_as_csv() -> Response:
        return Response(office.log_as_csv().encode("utf-8-sig"), mimetype="text/csv")

    @app.post("/api/admin/add")
    def add_takes() -> dict:
        return asdict(office.add_takes(_field("name", str)))

    @app.post("/api/admin/clear")
    def clear_lockout() -> dict:
        desk.lockout(_field("name", str, required=False)).clear()
        return {}

    @app.post("/api/admin/until")
    def set_until() -> dict:
        desk.verifier.set_until(_field("name", str), _field("until", str) or None)
        return {}

    @app.post("/api/admin/disabled")
    def set_disabled() -> dict:
        (desk.verifier.disable if _field("disabled", bool) else desk.verifier.enable)(_field("name", str))
        return {}

    @app.post("/api/admin/enrol")
    def enrol() -> dict:
        if not (consent := _field("consent", str).strip()):
            raise UsageError("Enrolment needs the person's consent.")
        return asdict(
            office.enrol(
                _field("name", str), _field("mode", str), consent, _field("until", str, required=False) or None
            )
        )

    @app.post("/api/admin/duplicate")
    def duplicate() -> dict:
        office.settle_duplicate(_field("job", str), _field("keep", bool))
        return {}

    @app.post("/api/admin/remove")
    def remove() -> dict:
        desk.verifier.remove(_field("name", str))
        return {}


def _print_event(entry: Entry) -> None:
    try:
        print(json.dumps({**asdict(entry), **entry.as_event()}), flush=True)
    except OSError as error:
        raise EdgeSpkrError(f"whatever read the kiosk's events has stopped ({error.strerror})") from None


def serve(verifier: Verifier, host: str, port: int, device: str | None, channel: int | None) -> None:
    host = host.strip("[]")
    if host in ("", "0.0.0.0", "::") or not 0 <= port <= 65535:
        raise UsageError("--host must be the one name or address that browsers will use, and --port from 0 to 65535")
    checked_far(verifier.scoring(), MODES)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    app = create_app(Desk(verifier, lambda: Microphone(device, channel), _print_event), host)
    server = waitress.create_server(app, host=host, port=port, max_request_body_size=1 << 16)
    logging.info(
        "The kiosk is at http://%s:%s/", f"[{host}]" if ":" in host else host, getattr(server, "effective_port", port)
    )
    server.run()
