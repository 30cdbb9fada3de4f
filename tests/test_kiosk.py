import json
from contextlib import nullcontext

import numpy as np
import pytest

from edge_spkr import MicrophoneError, Verifier
from edge_spkr.kiosk.admin import Admin
from edge_spkr.kiosk.desk import Desk
from edge_spkr.lock.config import LockConfig
from edge_spkr_tools.bench.doorway import Doorway
from support import frozen
from support.browser import chromium, heading, picture
from support.needs import need_module
from support.running import Running
from support.sound_server import wait_until
from support.speech import RATE, enrol_real_digits, enrol_synthetic, real_digits, synthetic, visitor_takes

PIN, NAME = "204817", "<b>Zoë</b>"
OURS = {"X-Kiosk": "1"}


@pytest.fixture
def client(verifier):
    need_module("flask")
    from edge_spkr.kiosk.server import create_app

    def unplugged():
        raise MicrophoneError("unplugged")

    return create_app(Desk(verifier, unplugged, lambda entry: None), "127.0.0.1").test_client()


def sign_in(client, pin):
    return client.post("/api/sign-in", json={"pin": pin}, headers=OURS)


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
    client.post("/api/attempt", json={}, headers=OURS)
    wait_until(lambda: client.get("/api/screen", headers=OURS).json["title"] == "Out of order")


def test_failures_delay_that_name_alone_and_an_unknown_name_gets_nowhere(verifier):
    enrol_synthetic(verifier, "owner", "phrase")
    verifier.enroll("visitor", visitor_takes(), sample_rate=RATE)
    microphone = Doorway(verifier, LockConfig())
    desk = Desk(verifier, lambda: nullcontext(microphone), lambda entry: None)

    def check_in(name, clip):
        microphone.discard()
        microphone.play(np.pad(synthetic(clip), (RATE // 2, 0)))
        desk.check_in(name)
        wait_until(lambda: not desk.screen.busy and not desk._busy.locked())
        return desk.screen.title

    assert check_in("owner", "owner-phrase-4") == "Hello, owner"
    assert check_in("nobody", "owner-phrase-4") == "You were not recognised"
    assert {check_in("owner", "stranger-phrase") for _ in range(5)} == {"You were not recognised"}
    assert check_in("owner", "owner-phrase-4") == "Too many attempts"
    assert check_in("visitor", "visitor-attempt") == "Hello, visitor"


def test_in_a_browser_with_real_speech(room, verifier, command, monkeypatch):
    monkeypatch.setenv("EDGE_SPKR_PIN", PIN)
    assert command("kiosk", "--set-pin", "--store", verifier.store.folder).status == 0
    enrol_real_digits(verifier, "1042", 6)

    def enrol(name):
        page.get_by_label("Name or number").fill(name)
        page.get_by_label("How they check in").select_option("phrase")
        page.get_by_label("I agree").check()
        page.get_by_role("button", name="Start").click()
        heading(page, "Say your passphrase")
        for take in range(3):
            room.play(real_digits(0, "1508", take), after=1.2).wait()

    def check_in(name, speak, outcome):
        if name:
            page.get_by_label("name or number").fill(name)
        page.keyboard.press("Enter")
        heading(page, "Read out these digits" if name else "Speak now")
        picture(page, "kiosk-challenge" if name else "kiosk-listening")
        player = room.play(speak(page.inner_text("#digits").split()), after=0.2)
        heading(page, outcome)
        player.kill()
        return json.loads(kiosk.expect("verdict"))

    with Running("kiosk", "--port", 0, "--store", verifier.store.folder) as kiosk, chromium() as browser:
        url, requested = kiosk.expect("The kiosk is at").split()[-1], []
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url + "admin")
        page.get_by_label("PIN").fill(PIN)
        page.keyboard.press("Enter")
        enrol(NAME)
        page.get_by_role("cell", name=NAME, exact=True).wait_for()
        assert "I agree" in verifier.people()[1].consent
        enrol("Twin")  # the warning's dialog is dismissed
        page.get_by_text(f"enrolled already, as {NAME}. Nothing was saved").wait_for()

        page.goto(url)
        heading(page, "Welcome")
        picture(page, "kiosk-start")
        assert check_in(None, lambda _: real_digits(0, "1508", 4), f"Hello, {NAME}")["name"] == NAME
        picture(page, "kiosk")
        page.reload()
        heading(page, "Welcome")
        assert check_in(None, lambda _: real_digits(1, "1508", 4), "not recognised")["name"] is None
        prompts = []
        for outcome in ("Hello, 1042", "not recognised"):  # the second answer is a replay of the first
            check_in("1042", lambda digits: real_digits(6, (prompts.append(digits) or prompts)[0], 5), outcome)

        page.goto(url + "admin")
        page.get_by_label("PIN").fill(PIN)
        page.keyboard.press("Enter")
        page.get_by_role("cell", name="other_words").first.wait_for()
        picture(page, "kiosk-admin")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name=f"Remove {NAME}").click()
        page.get_by_role("button", name=f"Remove {NAME}").wait_for(state="detached")
        assert [person.name for person in verifier.people()] == ["1042"]
        assert all(each.startswith(url) for each in requested)
