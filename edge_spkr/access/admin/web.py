"""The admin page's web server.

Other pages on the machine are kept out three ways. The API needs a header that a foreign page cannot send without
a preflight, which is never granted. The Host must be ours, which stops DNS rebinding. And the pages refuse frames.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...errors import EdgeSpkrError, UsageError, missing_extra
from ...verifier import Verifier
from .office import Office
from .pin import Admin, NotSignedIn
from .site import Plan, Site

try:
    import waitress
    from flask import Flask, Response, abort, redirect, request, send_file
    from werkzeug.exceptions import HTTPException
except ImportError:
    raise missing_extra("The admin page", "kiosk") from None

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def field(key: str, kind: type, required: bool = True) -> Any:
    body = request.get_json()
    value = body.get(key) if isinstance(body, dict) else None
    if not isinstance(value, kind) and (required or value is not None):
        raise UsageError(f"The request lacks a proper {key}.")
    return value


def _limits() -> Any:
    """Those that the request names. An empty one is removed."""
    given = {key: field(key, str, required=False) for key in ("start", "until", "days", "hours")}
    return {key: text or None for key, text in given.items() if text is not None}


def create_app(site: Site, host: str) -> Flask:
    """Serves `/admin`. Every route under `/api/admin/` needs a sign-in, also those that the site adds."""
    app, admin = Flask(__name__), Admin(site.verifier.store, site.kind)
    app.config.update(MAX_CONTENT_LENGTH=4096)

    @app.before_request
    def guard() -> None:
        if urlsplit(request.host_url).hostname not in (host.strip("[]").lower(), "localhost", "127.0.0.1"):
            abort(400)
        if request.path.startswith("/api/") and (
            "X-Kiosk" not in request.headers or request.origin not in (None, request.host_url.rstrip("/"))
        ):
            abort(403)
        if request.path.startswith("/api/admin/"):
            admin.check(request.headers.get("Authorization", "").removeprefix("Bearer "), "idle" not in request.args)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.register_error_handler(
        EdgeSpkrError, lambda error: ({"error": str(error)}, 401 if isinstance(error, NotSignedIn) else 400)
    )
    app.register_error_handler(HTTPException, lambda error: ({"error": error.name}, error.code))
    app.add_url_rule("/admin", "admin", lambda: app.send_static_file("admin.html"))
    if site.kind == "lock":
        _add_lock_routes(app, site.verifier)

    @app.get("/api/site")
    def describe() -> dict:
        return {"kind": site.kind, "modes": site.modes}

    @app.post("/api/sign-in")
    def sign_in() -> dict:
        return {"token": admin.sign_in(field("pin", str))}

    @app.post("/api/admin/sign-out")
    def sign_out() -> dict:
        admin.sign_out()
        return {}

    _add_office_routes(app, Office(site), site)
    return app


def _add_office_routes(app: Flask, office: Office, site: Site) -> None:
    verifier = site.verifier

    @app.get("/api/admin/overview")
    def overview() -> dict:
        return office.overview()

    @app.get("/api/admin/log.csv")
    def log_as_csv() -> Response:
        return Response(office.log_as_csv().encode("utf-8-sig"), mimetype="text/csv")

    @app.post("/api/admin/enrol")
    def enrol() -> dict:
        plan = Plan(
            field("name", str),
            field("mode", str),
            consent=field("consent", str, required=False),
            overwrite=bool(field("overwrite", bool, required=False)),
            add=bool(field("add", bool, required=False)),
            **_limits(),
        )
        return office.enrol(plan)

    @app.post("/api/admin/clear")
    def clear_lockout() -> dict:
        office.clear_lockout(field("name", str, required=False))
        return {}

    @app.post("/api/admin/disarm")
    def disarm() -> dict:
        site.disarm()
        return {}

    @app.post("/api/admin/limits")
    def set_limits() -> dict:
        verifier.set_limits(field("name", str), **_limits())
        return {}

    @app.post("/api/admin/that-was")
    def that_was() -> dict:
        verifier.that_was(field("name", str), field("visit", int))
        return {}

    @app.post("/api/admin/unlearn")
    def unlearn() -> dict:
        verifier.unlearn(field("name", str))
        return {}

    @app.post("/api/admin/disabled")
    def set_disabled() -> dict:
        (verifier.disable if field("disabled", bool) else verifier.enable)(field("name", str))
        return {}

    @app.post("/api/admin/remove")
    def remove() -> dict:
        verifier.remove(field("name", str), field("mode", str, required=False))
        return {}


def _add_lock_routes(app: Flask, verifier: Verifier) -> None:
    app.add_url_rule("/", "home", lambda: redirect("/admin"))

    @app.post("/api/admin/keypad")
    def set_keypad() -> dict:
        name, code = field("name", str), field("code", str, required=False)
        with verifier.store.writing():
            number = verifier.set_number(name, field("number", int, required=False))
            if code is not None:
                verifier.set_code(name, code or None)
        return {"number": number}


def add_file(app: Flask, path: str, file: Path) -> None:
    app.add_url_rule(path, file.name, lambda: send_file(file))


def bind(app: Flask, host: str, port: int) -> tuple[Any, str]:
    """Returns a server, which answers during its `run()` and until its `close()`, and its address."""
    host = host.strip("[]")
    if host in ("", "0.0.0.0", "::") or not 0 <= port <= 65535:
        raise UsageError("the host must be the one name or address that browsers will use, and the port 0 to 65535")
    try:
        server = waitress.create_server(app, host=host, port=port, max_request_body_size=1 << 16)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot serve on {host}, port {port}: {error}") from None
    shown_host = f"[{host}]" if ":" in host else host
    return server, f"http://{shown_host}:{getattr(server, 'effective_port', port)}/"
