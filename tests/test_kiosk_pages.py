"""The kiosk's pages in Chromium. Its microphone is a virtual device that plays real speech."""

import csv
import json
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pytest

from edge_spkr.access.admin.pin import Admin
from edge_spkr.store.lockout import Lockout, personal_gate
from support.browser import chromium, heading, picture, tap
from support.running import Running
from support.sound_server import wait_until
from support.speech import RATE, enrol_synthetic, hiss, real_digits, synthetic, synthetic_digits

PIN, NAME = "pin 204817", "=<b>Zoë</b>"


@dataclass
class Kiosk:
    page: object
    url: str
    running: Running

    def welcome(self):
        self.page.goto(self.url)
        heading(self.page, "Welcome")

    def sign_in(self):
        self.page.goto(self.url + "admin")
        self.page.get_by_label("PIN").fill(PIN)
        self.page.keyboard.press("Enter")
        heading(self.page, "Enrol someone")

    def begin(self, name, title):
        if name:
            self.page.get_by_label("name or number").fill(name)
        self.page.keyboard.press("Enter")
        heading(self.page, title)
        return self.page.inner_text("#digits").split()

    def begin_enrolment(self, name, mode):
        self.page.get_by_label("Name or number").fill(name)
        self.page.get_by_label("How they are checked").select_option(mode)
        self.page.get_by_role("checkbox", name="I agree").check()
        tap(self.page, "Start")


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def kiosk(room, verifier, browser):
    Admin(verifier.store).set_pin(PIN)
    with Running("kiosk", "--port", 0, "--store", verifier.store.folder) as running, browser.new_context() as context:
        url, requested, errors, page = running.expect("The kiosk is at").split()[-1], [], [], context.new_page()
        page.on("request", lambda request: requested.append(request.url.removeprefix("blob:")))
        page.on("pageerror", lambda error: errors.append(error))
        yield Kiosk(page, url, running)
        assert not errors and all(each.startswith(url) for each in requested)


def test_enrolling_and_checking_in_by_passphrase(kiosk, room, verifier):
    page = kiosk.page
    kiosk.sign_in()
    for name in (NAME, "Twin"):
        kiosk.begin_enrolment(name, "phrase")
        for take in range(3):
            page.get_by_text(f"Take {take + 1} of 3").wait_for()
            room.play(real_digits(6, "1508", take), after=0.3)
        page.get_by_text(f"{NAME} is enrolled." if name == NAME else f"enrolled already, as {NAME}").wait_for()
    tap(page, "No, go back")
    page.get_by_text("Nothing was saved").wait_for()
    assert [(each.name, "I agree" in each.consent) for each in verifier.people()] == [(NAME, True)]

    kiosk.welcome()
    picture(page, "kiosk-start")
    kiosk.begin(None, "Speak now")
    room.play(real_digits(1, "1508", 4), after=0.2)
    page.get_by_text("Once more, please.").wait_for()
    assert json.loads(kiosk.running.expect("verdict"))["name"] is None
    room.play(real_digits(6, "1508", 4), after=0.2)
    heading(page, f"Hello, {NAME}")
    assert json.loads(kiosk.running.expect("verdict"))["name"] == NAME
    page.reload()
    heading(page, "Welcome")


def test_a_slow_reader_in_other_capitals_gets_in_and_a_replay_does_not(kiosk, room, verifier):
    enrol_synthetic(verifier, "Ann Lee", "challenge")
    kiosk.welcome()
    digits = kiosk.begin("ANN  lee", "Read out these digits")
    picture(kiosk.page, "kiosk-challenge")
    recording = np.concatenate([np.pad(synthetic_digits(digit), (0, RATE * 2 // 3)) for digit in digits])
    room.play(recording, after=0.2)
    heading(kiosk.page, "Hello, Ann Lee")
    kiosk.begin("Ann Lee", "Read out these digits")
    room.play(synthetic_digits(digits), after=0.2)
    kiosk.page.get_by_text("Once more, please.").wait_for()


def test_a_noisy_room_is_named(kiosk, room, verifier):
    enrol_synthetic(verifier, "owner", "phrase")
    said = synthetic("stranger-phrase")
    room.play(hiss(30, said.std() * 0.7))
    kiosk.welcome()
    kiosk.begin("owner", "Say your passphrase")
    room.play(said, after=1.5)
    kiosk.page.get_by_text("It is too noisy").wait_for()


def test_cancels_count_for_nothing_and_work_ends_with_its_page(kiosk, room, verifier):
    enrol_synthetic(verifier, "owner", "challenge")
    kiosk.welcome()
    for _ in range(5):
        kiosk.begin("owner", "Read out these digits")
        kiosk.page.keyboard.press("Enter")  # Cancel has the focus
        heading(kiosk.page, "Welcome")
    digits = kiosk.begin("owner", "Read out these digits")
    kiosk.page.reload()
    room.play(synthetic_digits(digits)).wait()
    wait_until(lambda: not Lockout(verifier.store, personal_gate("owner")).failures)
    assert not any("accept" in line for line in kiosk.running.lines)


def test_the_admin_looks_after_people(kiosk, room, verifier):
    enrol_synthetic(verifier, NAME, "phrase")
    page, lockout, last_day = kiosk.page, Lockout(verifier.store, personal_gate(NAME)), date.today() + timedelta(days=9)
    kiosk.welcome()
    kiosk.begin(None, "Speak now")
    room.play(synthetic("owner-phrase-4"), after=0.2)
    heading(page, "Hello")
    while lockout.count():
        pass
    kiosk.sign_in()
    page.get_by_text("Locked out for").wait_for()
    picture(page, "kiosk-admin", scrolls=True)
    tap(page, "Clear lockout")
    page.get_by_text("may try again").wait_for()
    tap(page, "Expiry")
    page.get_by_label("leave it empty").fill(last_day.isoformat())
    tap(page, "Save")
    page.get_by_text("The expiry is saved").wait_for()
    assert not lockout.seconds_left() and date.fromtimestamp(verifier.people()[0].until - 1) == last_day

    before = verifier.profile(NAME).data
    tap(page, "Add takes")
    for take in (1, 2, 3):
        page.get_by_text(f"Take {take} of 3").wait_for()
        room.play(synthetic(f"owner-phrase-{take + 1}"), after=0.3)
    page.get_by_role("alert").get_by_text("The takes were added").wait_for()
    assert verifier.profile(NAME).data != before

    with page.expect_download() as download:
        tap(page, "Export as CSV")
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert (rows[0]["name"], rows[0]["verdict"]) == (f"'{NAME}", "accept") and float(rows[0]["word_score"])
    tap(page, "Remove")
    tap(page, "Erase")
    page.get_by_text("is erased").wait_for()
    assert not verifier.people()


def test_an_open_confirmation_does_not_outlast_the_sign_in(kiosk, verifier):
    enrol_synthetic(verifier, "Zebedee", "phrase")
    kiosk.page.clock.install()
    kiosk.sign_in()
    tap(kiosk.page, "Remove")
    kiosk.page.get_by_text("Erase the voice of").wait_for()
    kiosk.page.clock.fast_forward("05:01")
    heading(kiosk.page, "Welcome")
    assert "Zebedee" not in kiosk.page.content() and verifier.people()
