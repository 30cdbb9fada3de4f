"""The kiosk's pages in Chromium. One test runs the command on a virtual sound device; the rest are fed faster."""

import csv
import json
import threading
import time
from collections import deque
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pytest

from edge_spkr.access.admin import pin
from edge_spkr.kiosk.desk import Desk
from edge_spkr.live.microphone import Block
from edge_spkr.lock.config import LockConfig
from edge_spkr.lock.site import LockSite
from edge_spkr.store import codes
from edge_spkr.store.lockout import Lockout, personal_gate
from support.browser import chromium, heading, picture, shows, tap
from support.needs import need_module
from support.running import Running
from support.sound_server import wait_until
from support.speech import RATE, as_pcm, enrol_synthetic, hiss, real_digits, synthetic, synthetic_digits

PIN, NAME = "pin 204817", "=<b>Zoë</b>"
OWNER, STRANGER = synthetic("owner-phrase-4"), synthetic("stranger-phrase")
TAKES = [synthetic(f"owner-phrase-{take}") for take in (1, 2, 3)]
LAST_DAY = date.today() + timedelta(days=9)


class HastyMicrophone:
    """Gives what is said at once, and between that a trickle of hiss."""

    def __init__(self):
        self._blocks, self._hiss = deque(), hiss(5, 2e-4)

    def say(self, samples, pause_seconds=2.0):
        padded = np.pad(samples, (RATE // 2, round(pause_seconds * RATE)))
        padded += np.resize(self._hiss, len(padded))
        self._blocks.extend(np.array_split(padded, len(padded) // 1600))

    def read(self, hurry=True):
        if not self._blocks:
            time.sleep(0.05)
        samples = self._blocks.popleft() if self._blocks else np.random.default_rng().permutation(self._hiss[:80])
        return Block(as_pcm(samples)[:, None], RATE, time.monotonic())

    def discard(self):
        self._blocks.clear()

    def opened(self):
        self.discard()
        return nullcontext(self)


@dataclass
class Kiosk:
    page: object
    url: str
    say: object

    def welcome(self):
        self.page.goto(self.url)
        heading(self.page, "Welcome")

    def sign_in(self):
        self.page.goto(self.url + "admin")
        self.page.wait_for_function("() => document.getElementById('mode').length")
        self.page.get_by_label("PIN").fill(PIN)
        self.page.keyboard.press("Enter")
        heading(self.page, "Enrol someone")

    def begin(self, name, title):
        if name:
            self.page.get_by_label("name or number").fill(name)
        self.page.keyboard.press("Enter")
        heading(self.page, title)
        return self.page.inner_text("#digits").split()

    def try_thrice(self, samples):
        for number in (1, 2, 3):
            shows(self.page, f"Try {number} of 3")
            self.say(samples)

    def begin_enrolment(self, name):
        self.page.get_by_label("Name or number").fill(name)
        self.page.get_by_role("checkbox", name="I agree").check()
        tap(self.page, "Start")

    def give_takes(self, takes):
        for number, samples in enumerate(takes, 1):
            shows(self.page, f"Take {number} of 3")
            self.say(samples)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@contextmanager
def page_on(browser, url):
    with browser.new_context() as context:
        requested, errors, page = [], [], context.new_page()
        page.on("request", lambda request: requested.append(request.url.removeprefix("blob:")))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors and all(each.startswith(url) for each in requested)


@contextmanager
def served(app):
    server = need_module("werkzeug.serving").make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()
    server.server_close()


@pytest.fixture
def events():
    return []


@pytest.fixture
def kiosk(verifier, browser, events):
    pin.Admin(verifier.store).set_pin(PIN)
    microphone = HastyMicrophone()
    app = need_module("edge_spkr.kiosk.server").create_app(
        Desk(verifier, microphone.opened, events.append), "localhost"
    )
    with served(app) as url, page_on(browser, url) as page:
        yield Kiosk(page, url, microphone.say)


def test_the_command_enrols_and_checks_in_through_a_sound_device(room, verifier, browser):
    pin.Admin(verifier.store).set_pin(PIN)
    with Running("kiosk", "--port", 0, "--store", verifier.store.folder) as running:
        url = running.expect("The kiosk is at").split()[-1]
        with page_on(browser, url) as page:
            kiosk = Kiosk(page, url, lambda samples: room.play(samples, after=0.3))
            kiosk.sign_in()
            kiosk.begin_enrolment(NAME)
            kiosk.give_takes([real_digits(6, "1508", take) for take in range(3)])
            shows(page, f"{NAME} is enrolled.")
            assert [(each.name, "I agree" in each.consent) for each in verifier.people()] == [(NAME, True)]

            kiosk.welcome()
            picture(page, "kiosk-start")
            kiosk.begin(None, "Speak now")
            kiosk.say(real_digits(1, "1508", 4))
            shows(page, "Try 2 of 3")
            assert json.loads(running.expect("verdict"))["name"] is None
            kiosk.say(real_digits(6, "1508", 4))
            heading(page, f"Hello, {NAME}")
            assert json.loads(running.expect("verdict"))["name"] == NAME
            page.reload()
            heading(page, "Welcome")


def test_a_guests_times_outlast_a_cancel_and_a_duplicate_warning(kiosk, verifier):
    page = kiosk.page
    enrol_synthetic(verifier, "Original", "free")
    kiosk.sign_in()
    page.get_by_text("For a guest").click()
    guest = page.locator("#guest")
    guest.get_by_label("Last day").fill(LAST_DAY.isoformat())
    guest.get_by_label("Tue").check()
    guest.get_by_label("From").fill("08:30")
    kiosk.begin_enrolment("Twin")
    shows(page, "Take 1 of 3")
    tap(page, "Cancel")
    page.get_by_role("alert").get_by_text("Cancelled").wait_for()
    picture(page, "kiosk-guest", scrolls=True)
    for answer, outcome in (("No, go back", "Nothing was saved"), ("Enrol anyway", "Twin is enrolled")):
        assert len(verifier.people()) == 1
        tap(page, "Start")
        kiosk.give_takes(TAKES)
        shows(page, "enrolled already, as Original")
        tap(page, answer)
        page.get_by_role("alert").get_by_text(outcome).wait_for()
    twin = verifier.people()[1]
    assert (date.fromtimestamp(twin.until - 1), twin.days, twin.hours) == (LAST_DAY, "tue", "08:30-24:00")
    wait_until(lambda: not guest.get_by_label("Last day").input_value())


def test_a_slow_reader_in_other_capitals_gets_in_and_a_replay_does_not(kiosk, verifier):
    enrol_synthetic(verifier, "Ann Lee", "challenge")
    kiosk.welcome()
    digits = kiosk.begin("ANN  lee", "Read out these digits")
    kiosk.say(np.concatenate([np.pad(synthetic_digits(digit), (0, RATE * 2 // 3)) for digit in digits]))
    heading(kiosk.page, "Hello, Ann Lee")
    kiosk.begin("Ann Lee", "Read out these digits")
    kiosk.say(synthetic_digits(digits))
    shows(kiosk.page, "Try 2 of 3")
    picture(kiosk.page, "kiosk-challenge")


def test_a_mistyped_name_and_a_noisy_room_each_have_a_way_on(kiosk, verifier):
    enrol_synthetic(verifier, "owner", "phrase")
    kiosk.welcome()
    kiosk.begin("onwer", "Say your passphrase")
    kiosk.try_thrice(STRANGER)
    shows(kiosk.page, "Is “onwer” spelled as it was enrolled?")
    assert kiosk.page.evaluate("document.activeElement.value") == "onwer"
    picture(kiosk.page, "kiosk-mistyped")
    noisy = np.pad(STRANGER, 2 * RATE)
    noisy += hiss(len(noisy) / RATE, STRANGER.std() * 0.7)
    kiosk.begin("owner", "Say your passphrase")
    kiosk.say(np.tile(noisy, 3))
    shows(kiosk.page, "Or ask a member of staff")
    assert "too noisy" in kiosk.page.inner_text("#text")


def test_silent_cancels_count_for_nothing_and_work_ends_with_its_page(kiosk, verifier, events):
    enrol_synthetic(verifier, "owner", "challenge")
    lockout = Lockout(verifier.store, personal_gate("owner"))
    kiosk.welcome()
    kiosk.begin("owner", "Read out these digits")
    kiosk.page.keyboard.press("Enter")  # Cancel has the focus
    heading(kiosk.page, "Welcome")
    assert not lockout.failures
    digits = kiosk.begin("owner", "Read out these digits")
    kiosk.page.reload()
    wait_until(lambda: not lockout.failures)
    kiosk.say(synthetic_digits(digits))
    kiosk.page.wait_for_timeout(300)
    assert not any(entry.verdict == "accept" for entry in events)


def test_the_admin_looks_after_people(kiosk, verifier):
    enrol_synthetic(verifier, NAME, "phrase")
    page, lockout = kiosk.page, Lockout(verifier.store, personal_gate(NAME))
    kiosk.welcome()
    kiosk.begin(None, "Speak now")
    kiosk.say(OWNER)
    heading(page, "Hello")
    kiosk.sign_in()
    page.get_by_role("button", name="Export as CSV").focus()
    while lockout.count():
        pass
    shows(page, "Locked out for")  # by itself
    assert page.evaluate("document.activeElement.id") == "export"
    picture(page, "kiosk-admin", scrolls=True)
    tap(page, "Clear lockout")
    shows(page, "may try again")
    assert not lockout.seconds_left()

    tap(page, "Times")
    last_day = page.locator("#times").get_by_label("Last day")
    last_day.fill("2020-01-01")
    last_day.press("Enter")
    shows(page, "has passed")
    picture(page, "kiosk-times", scrolls=True)
    last_day.fill(LAST_DAY.isoformat())
    last_day.press("Enter")
    shows(page, "The times are saved")
    assert date.fromtimestamp(verifier.people()[0].until - 1) == LAST_DAY

    before = verifier.profile(NAME).data
    tap(page, "Add takes")
    kiosk.give_takes([*TAKES[1:], OWNER])
    page.get_by_role("alert").get_by_text("The takes were added").wait_for()
    assert verifier.profile(NAME).data != before

    with page.expect_download() as download:
        tap(page, "Export as CSV")
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert (rows[0]["name"], rows[0]["verdict"]) == (f"'{NAME}", "accept") and float(rows[0]["word_score"])
    enrol_synthetic(verifier, NAME, "free")
    shows(page, "Passphrase, Any words")
    for choice, outcome, left in (("free", "That profile is erased", [("phrase",)]), ("", f"{NAME} is erased", [])):
        tap(page, "Remove")
        if choice:
            page.locator("#choice").select_option(choice)
        tap(page, "Erase")
        shows(page, outcome)
        assert [person.modes for person in verifier.people()] == left


def test_takes_that_do_not_fit_lead_to_enrolling_anew_which_keeps_a_guests_end(kiosk, verifier):
    verifier.enroll("Gus", [real_digits(6, "1508", take) for take in range(3)], mode="phrase", sample_rate=RATE)
    verifier.set_until("Gus", LAST_DAY)
    page = kiosk.page
    kiosk.sign_in()
    tap(page, "Add takes")
    shows(page, "Take 1 of 3")
    kiosk.say(np.concatenate([np.pad(take, (0, 2 * RATE)) for take in TAKES * 4]))
    shows(page, "too unlike the profile")
    picture(page, "kiosk-anew", scrolls=True)
    page.get_by_role("dialog").get_by_role("checkbox", name="I agree").check()
    page.locator("#yes").press("Enter")
    kiosk.give_takes(TAKES)
    shows(page, "Gus is enrolled")
    assert verifier.visit("Gus").verify(OWNER, sample_rate=RATE) and verifier.people()[0].until


def test_a_sign_in_lasts_while_it_is_used_and_not_under_an_open_question(kiosk, verifier, monkeypatch):
    enrol_synthetic(verifier, "Zebedee", "phrase")
    page, now = kiosk.page, [0.0]
    monkeypatch.setattr(pin, "uptime", lambda: now[0])
    page.clock.install()
    kiosk.sign_in()
    for _ in range(3):
        page.get_by_label("Name or number").press("a")
        with page.expect_response("**/overview") as refreshed:
            now[0] += 240
            page.clock.fast_forward("04:00")
        assert refreshed.value.ok
    tap(page, "Remove")
    shows(page, "Erase the voice of")
    page.clock.fast_forward("05:01")
    heading(page, "Welcome")
    assert "Zebedee" not in page.content() and verifier.people()


def test_at_a_lock_the_same_page_arms_an_enrolment_and_sets_a_code(verifier, browser):
    pin.Admin(verifier.store).set_pin(PIN)
    enrol_synthetic(verifier, "Ann", "free")
    site = LockSite(LockConfig(mode="challenge"), verifier)
    app = need_module("edge_spkr.access.admin.web").create_app(site, "localhost")
    with served(app) as url, page_on(browser, url) as page:
        lock = Kiosk(page, url, None)
        lock.sign_in()
        shows(page, "Has no profile for this lock")
        lock.begin_enrolment("Bob")
        page.get_by_role("button", name="Call it off").wait_for()
        assert "Bob" in site.armed() and page.inner_text("#armed-state") == site.armed()
        picture(page, "lock-admin", scrolls=True)
        tap(page, "Call it off")
        shows(page, "is called off")
        assert site.armed() is None

        tap(page, "Keypad")
        page.locator("#number").fill("7")
        for code, outcome in (("123456", "among the first that anyone would try"), ("482916", "Number 7, with a code")):
            assert verifier.people()[0].number is None
            page.get_by_label("New code").fill(code)
            page.keyboard.press("Enter")
            shows(page, outcome)
        assert codes.whose_code(verifier.store, 7, "482916") == "Ann" and not page.input_value("#code")


def test_the_admin_says_whose_a_refused_visit_was_and_takes_it_back(kiosk, verifier):
    enrol_synthetic(verifier, "Bob", "phrase")
    page = kiosk.page
    for said in (STRANGER, synthetic("owner-attempt")):  # Bob forgets his passphrase
        kiosk.welcome()
        kiosk.begin("Bob", "Say your passphrase")
        kiosk.try_thrice(said)
        page.locator("#choices").wait_for()
    kiosk.sign_in()
    offers = page.get_by_role("button", name="That was")
    assert offers.count() == 2
    offers.last.press("Enter")
    tap(page, "That was them")
    page.locator("#question-error:not(:empty)").wait_for()
    tap(page, "No, go back")
    assert not verifier.people()[0].has_learned
    offers.first.press("Enter")
    tap(page, "That was them")
    shows(page, "Has learned from visits")
    picture(page, "kiosk-learned", scrolls=True)
    tap(page, "Unlearn")
    tap(page, "Forget")
    shows(page, "back to the enrolment")
    assert not verifier.people()[0].has_learned
