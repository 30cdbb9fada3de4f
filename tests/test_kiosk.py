import os
from contextlib import nullcontext, suppress

import numpy as np
import pytest

from edge_spkr import MicrophoneError, Verifier
from edge_spkr.access.admin import pin
from edge_spkr.access.admin.office import Office
from edge_spkr.access.admin.pin import Admin
from edge_spkr.kiosk.desk import Desk
from edge_spkr.kiosk.events import Events
from edge_spkr.lock.config import LockConfig
from edge_spkr.store import audit
from edge_spkr_tools.bench.doorway import Doorway
from support import frozen
from support.needs import need_module
from support.sound_server import wait_until
from support.speech import RATE, enrol_synthetic, synthetic, visitor_takes

PIN = "204817"
OURS = {"X-Kiosk": "1"}


@pytest.fixture
def client(verifier):
    need_module("flask")
    from edge_spkr.kiosk.server import create_app

    def unplugged():
        raise MicrophoneError("unplugged")

    return create_app(Desk(verifier, unplugged, lambda entry: None), "127.0.0.1").test_client()


def sign_in(client, typed):
    return client.post("/api/sign-in", json={"pin": typed}, headers=OURS)


def test_the_pin_has_no_default_and_is_rate_limited(client, verifier):
    assert "No PIN is set" in sign_in(client, "").json["error"]
    Admin(verifier.store).set_pin(PIN)
    assert PIN.encode() not in verifier.store.path.read_bytes()
    assert [sign_in(client, "000000").status_code for _ in range(5)] == [401] * 5
    assert "Too many" in sign_in(client, PIN).json["error"]


def test_the_admin_api_needs_a_sign_in_and_consent(client, verifier):
    Admin(verifier.store).set_pin(PIN)
    for token in ("", "guess"):
        assert client.get("/api/admin/overview", headers=OURS | {"Authorization": f"Bearer {token}"}).status_code == 401
    signed = OURS | {"Authorization": f"Bearer {sign_in(client, PIN).json['token']}"}
    refused = client.post("/api/admin/enrol", json={"name": "a", "mode": "free", "consent": " "}, headers=signed)
    assert "consent" in refused.json["error"]
    client.post("/api/admin/sign-out", headers=signed)
    assert client.get("/api/admin/overview", headers=signed).status_code == 401


def test_a_page_that_only_refreshes_itself_does_not_keep_its_sign_in(client, verifier, monkeypatch):
    Admin(verifier.store).set_pin(PIN)
    signed, began = OURS | {"Authorization": f"Bearer {sign_in(client, PIN).json['token']}"}, pin.uptime()
    for seconds, status in ((200, 200), (400, 401)):
        monkeypatch.setattr(pin, "uptime", lambda seconds=seconds: began + seconds)
        assert client.get("/api/admin/overview?idle", headers=signed).status_code == status


def test_the_admin_sees_who_is_on_the_old_model(tmp_path):
    need_module("flask")
    from edge_spkr.kiosk.server import create_app

    with Verifier(frozen.old_store(tmp_path / "old")) as old:
        client = create_app(Desk(old, nullcontext, lambda entry: None), "127.0.0.1").test_client()
        signed = OURS | {"Authorization": f"Bearer {sign_in(client, frozen.PIN).json['token']}"}
        people = client.get("/api/admin/overview", headers=signed).json["people"]
    assert len(people) == 3 and all("older model" in person["note"] for person in people)


def test_other_pages_can_neither_drive_it_nor_read_it(client):
    assert client.get("/api/screen", headers=OURS).status_code == 200
    for headers in ({}, OURS | {"Origin": "http://localhost:3000"}, OURS | {"Host": "rebound.test"}):
        assert client.get("/api/screen", headers=headers).status_code in (400, 403)
        assert client.post("/api/attempt", json={}, headers=headers).status_code in (400, 403)
    assert "Access-Control-Allow-Origin" not in client.options("/api/screen").headers
    assert "frame-ancestors 'none'" in client.get("/").headers["Content-Security-Policy"]


def test_a_microphone_fault_is_shown_and_greets_nobody(client, verifier):
    enrol_synthetic(verifier, "owner", "free")
    job = client.post("/api/attempt", json={}, headers=OURS).json["job"]
    wait_until(lambda: client.get(f"/api/screen?job={job}", headers=OURS).json["title"] == "Out of order")
    assert client.get("/api/screen", headers=OURS).json["title"] == ""  # another page sees nothing of it


def test_a_new_pin_signs_the_admin_out_and_wrong_pins_are_logged(client, verifier, command, monkeypatch):
    Admin(verifier.store).set_pin(PIN)
    sign_in(client, "000000")
    signed = OURS | {"Authorization": f"Bearer {sign_in(client, PIN).json['token']}"}
    assert client.get("/api/admin/overview", headers=signed).json["log"][0]["explanation"] == "A wrong admin PIN."
    monkeypatch.setenv("EDGE_SPKR_PIN", "another")
    assert command("kiosk", "--set-pin", "--store", verifier.store.folder).status == 0
    assert client.get("/api/admin/overview", headers=signed).status_code == 401


@pytest.mark.parametrize(("host", "header"), [("Kiosk.local", "kiosk.local:8750"), ("::1", "[::1]:8750")])
def test_the_host_may_have_capitals_or_be_ipv6(verifier, host, header):
    app = need_module("edge_spkr.kiosk.server").create_app(Desk(verifier, nullcontext, print), host)
    assert app.test_client().get("/api/screen", headers=OURS | {"Host": header}).status_code == 200


@pytest.fixture
def open_desk(verifier):
    """Returns a function that makes one visit, in which a clip answers each request, and returns the last screen."""
    enrol_synthetic(verifier, "owner", "phrase")
    verifier.enroll("Vi Sitor", visitor_takes(), sample_rate=RATE)
    microphone, clips = Doorway(verifier, LockConfig()), []

    def opened(publish=lambda entry: None, **options):
        desk = Desk(verifier, lambda: nullcontext(microphone), publish, microphone.clock, **options)
        desk.stage.show = lambda screen: microphone.play(np.pad(synthetic(clips[-1]), (RATE // 2, 0)))

        def visit(name, clip, after=0):
            clips.append(clip)
            microphone.discard()
            microphone.wait(after)
            job = desk.check_in(name).job
            wait_until(lambda: not desk.stage.screen(job).busy)
            return desk.stage.screen(job)

        visit.office = Office(desk)
        return visit

    return opened


@pytest.fixture
def check_in(open_desk):
    return open_desk()


@pytest.mark.parametrize("trouble", ["stopped", "stalled"])
def test_the_log_and_the_screen_agree_when_the_host_cannot_be_told(open_desk, verifier, trouble, monkeypatch):
    monkeypatch.setattr("edge_spkr.kiosk.events.PATIENCE_SECONDS", 0.05)
    reader, writer = os.pipe()
    with open(reader, "rb") as reading, open(writer, "wb"):
        os.set_blocking(writer, False)
        with suppress(BlockingIOError):
            while trouble == "stalled":
                os.write(writer, bytes(4096))
        os.set_blocking(writer, True)
        if trouble == "stopped":
            reading.close()
        assert open_desk(Events(writer).publish)("owner", "owner-phrase-4").title == "Out of order"
    assert [(entry.verdict, trouble in entry.reason) for entry in audit.latest(verifier.store, 9)] == [("fault", True)]


def test_all_names_share_the_months_guesses_and_no_accept_gives_them_back(open_desk):
    check_in = open_desk(guesses_a_month=12)
    for name in ("Vi Sitor", "absent", None):
        assert check_in(name, "stranger-phrase").title == "You were not recognised"
        assert check_in("owner", "owner-phrase-4").title == "Hello, owner"
    assert check_in("another", "stranger-phrase").title == "Voice check-in is stopped"
    stopped = [check_in(name, "owner-phrase-4") for name in ("owner", "absent", None)]
    assert {(screen.title, "staff" in screen.text) for screen in stopped} == {("Voice check-in is stopped", True)}
    assert check_in.office.overview()["shared"]["besieged"]
    check_in.office.clear_lockout(None)
    assert check_in("owner", "owner-phrase-4").title == "Hello, owner"


def test_failures_delay_that_name_alone_and_an_unknown_name_goes_like_a_known_one(check_in):
    assert check_in("owner", "owner-phrase-4").title == "Hello, owner"
    assert check_in("nobody", "owner-phrase-4").title == "You were not recognised"
    unknown, known = ([check_in(name, "stranger-phrase").title for _ in range(5)] for name in ("absent", "owner"))
    assert known == unknown == ["You were not recognised"] * 4 + ["Too many attempts"]
    delayed = check_in("owner", "owner-phrase-4")
    assert delayed.title == "Too many attempts" and delayed.text.endswith("try again in 30 seconds.")
    assert check_in("vi  SITOR", "visitor-attempt").title == "Hello, Vi Sitor"


def test_a_stranger_does_not_close_the_kiosk_for_the_queue(check_in):
    screens = [check_in(None, "stranger-phrase") for _ in range(7)]
    assert screens[-1].wants_name and "Give your name instead" in screens[-1].text
    assert check_in("owner", "owner-phrase-4").title == "Hello, owner"
    assert check_in(None, "owner-phrase-4", after=120).title == "Hello, owner"


def test_names_that_differ_only_in_case_each_keep_working(check_in, verifier):
    verifier.enroll("Owner", visitor_takes(), sample_rate=RATE)
    assert check_in("owner", "owner-phrase-4").title == "Hello, owner"
    assert check_in("Owner", "visitor-attempt").title == "Hello, Owner"


@pytest.mark.parametrize("options", [{}, {"learn": False}])
def test_it_learns_from_a_check_in_unless_told_not_to(open_desk, verifier, options):
    assert open_desk(**options)("owner", "owner-phrase-4").title == "Hello, owner"
    assert [person.name for person in verifier.people() if person.has_learned] == ([] if options else ["owner"])
