"""The phone app in Chromium. Its microphone is a virtual device that plays real speech."""

import functools
import http.server
import os
import shutil
import subprocess
import threading
import time
from collections import Counter

import numpy as np
import pytest
from scipy.signal import resample_poly

from edge_spkr import Verifier
from edge_spkr.audio.demo_clips import DIGIT_TAKES
from edge_spkr_tools.phone import build_app
from support import speech
from support.browser import chromium, heading, picture, tap
from support.frozen import FROZEN, old_store
from support.needs import need_program
from support.sound_server import wait_until
from support.speech import MODEL, real_digits, synthetic, synthetic_digits

PHONE = {"viewport": {"width": 390, "height": 780}}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    need_program("clang", "wasm-ld")
    folder = tmp_path_factory.mktemp("app")
    assert build_app(folder, MODEL) < 1_500_000
    return folder


@pytest.fixture
def server(app):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline)

    requests = []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=app)) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        serving.url, serving.requests = f"http://127.0.0.1:{serving.server_port}/", requests
        yield serving
        serving.shutdown()


KEEP = """async ([profile, file]) => {
    const { changeOwner } = await import("./storage.js"), model = await (await fetch(file)).arrayBuffer();
    await changeOwner(() => ({ profile: new Uint8Array(profile), model: new Uint8Array(model) }));
}"""
GO_TO_BACKGROUND = """() => {
    Object.defineProperty(document, "hidden", { value: true, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    delete document.hidden;
}"""
FAILURES = """async () => {
    const { Lockout } = await import("./storage.js");
    let found;
    await new Lockout("lockout", { changedLockout: (now) => (found = now) }).refund(0);
    return found?.failures ?? 0;
}"""


@pytest.fixture
def page(room, server):
    with chromium() as browser:
        opened, errors = browser.new_context(permissions=["microphone"], **PHONE).new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        opened.goto(server.url)
        heading(opened, "Set up voice unlock")
        yield opened
        assert not errors


def keep(page, profile, model="model.spkr"):
    page.evaluate(KEEP, [list(profile.data), model])
    page.reload()
    heading(page, "Locked")


def note_the_code(page):
    heading(page, "Your recovery code")
    code = page.inner_text("#code")
    picture(page, "phone-code")
    tap(page, "I have written it down")
    return code


def buttons(page):
    return page.get_by_role("button").all_inner_texts()


def test_enrol_unlock_go_offline_and_recover(room, server, page):
    def attempt(samples, outcome):
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        room.play(samples, after=0.3)
        page.get_by_text(outcome).wait_for()

    picture(page, "phone-start")
    tap(page, "Use a passphrase")
    for take in range(3):
        page.get_by_text(f"Take {take + 1} of 3").wait_for()
        if take == 1:
            page.evaluate(GO_TO_BACKGROUND)
            tap(page, "Carry on")
            page.get_by_text("Take 2 of 3").wait_for()
        room.play(real_digits(6, "1508", take), after=0.3)
    code = note_the_code(page)
    heading(page, "Your voice is set up")
    page.get_by_role("button", name="Lock again").dblclick(delay=60)
    heading(page, "Locked")
    attempt(real_digits(6, "1508", 4), "Unlocked")
    assert "threshold" in page.inner_text("#score") and "ms" in page.inner_text("#latency")
    picture(page, "phone")
    page.evaluate(GO_TO_BACKGROUND)
    heading(page, "Locked")

    page.evaluate("navigator.serviceWorker.ready")
    assert all(request.startswith("GET ") and "?" not in request for request in server.requests)
    server.shutdown()
    server.server_close()
    page.context.set_offline(True)
    page.reload()
    heading(page, "Locked")
    attempt(real_digits(1, "1508", 4), "Once more, please.")
    tap(page, "Cancel")
    heading(page, "Locked")
    assert page.evaluate(FAILURES) == 1 and not page.inner_text("#score")
    for _ in range(4):  # a reload cannot take a visit back
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        page.evaluate("Object.getPrototypeOf(indexedDB).open = () => ({})")
        page.reload()
    heading(page, "Too many attempts")
    assert buttons(page) == ["Use the recovery code"]
    picture(page, "phone-delay")

    tap(page, "Use the recovery code")
    for typed in ("0000-0000-0000-0000", f" {code.lower().replace('-', ' ')}"):
        page.get_by_label("Recovery code").fill(typed)
        page.keyboard.press("Enter")
        if typed[0] == "0":
            page.get_by_text("That code is wrong").wait_for()
            picture(page, "phone-recovery")
    assert note_the_code(page) != code
    tap(page, "Add takes")
    for take in range(3):
        page.get_by_text(f"Take {take + 1} of 3").wait_for()
        room.play(real_digits(6, "1508", 5 + take), after=0.3)
    heading(page, "The takes were added")
    tap(page, "Delete my voice")
    tap(page, "Delete")
    heading(page, "Set up voice unlock")
    page.reload()
    heading(page, "Set up voice unlock")


def test_a_whole_digit_enrolment_then_a_slow_reader_and_a_replay(room, page):
    tap(page, "Use prompted digits")
    said, count, asked_at = Counter(), "", time.monotonic()
    while not page.inner_text("#code"):
        page.wait_for_timeout(30)
        assert time.monotonic() < asked_at + 20, page.inner_text("body")
        count_now, digit = page.evaluate("['count', 'digits'].map((id) => document.getElementById(id).textContent)")
        if digit and (count_now != count or time.monotonic() > asked_at + 4):
            count, asked_at = count_now, time.monotonic()
            room.play(real_digits(6, digit, said[digit] % 5), after=0.15)
            said[digit] += 1
            assert said.total() <= 40
    note_the_code(page)
    heading(page, "Your voice is set up")

    def shown():
        return page.evaluate("document.getElementById('digits').textContent").split()

    def unlock():
        page.reload()
        tap(page, "Unlock")
        heading(page, "Read out these digits")

    unlock()
    for take in (5, 6, 7):  # a real voice may need the visit's other tries
        if digits := shown():
            recording = np.concatenate([np.pad(real_digits(6, digit, take), (0, 10000)) for digit in digits])
            playing = room.play(recording, after=0.3)
            wait_until(lambda digits=digits: shown() != digits, 30)
            playing.kill()
    heading(page, "Unlocked")
    unlock()
    picture(page, "phone-challenge")
    room.play(recording, after=0.3)
    page.get_by_text("Once more, please.").wait_for()


def test_wrong_recovery_codes_bring_a_delay(room, page, verifier):
    speech.enrol_synthetic(verifier, "owner", "phrase")
    keep(page, verifier.profile("owner"))
    page.evaluate("async () => (await import('./storage.js')).changeOwner((now) => ({ ...now, codes: ['hash'] }))")
    page.reload()
    tap(page, "Use the recovery code")
    for _ in range(5):
        page.get_by_label("Recovery code").fill("guess")
        page.keyboard.press("Enter")
        wait_until(lambda: not page.input_value("#typed"))
    heading(page, "Too many wrong codes")


def test_a_noisy_room_and_a_muted_microphone_are_named(room, page, verifier):
    speech.enrol_synthetic(verifier, "owner", "phrase")
    keep(page, verifier.profile("owner"))
    subprocess.run(["pactl", "set-sink-mute", "mic", "1"], check=True)
    tap(page, "Unlock")
    page.get_by_text("muted").wait_for()
    assert page.evaluate(FAILURES) == 0
    subprocess.run(["pactl", "set-sink-mute", "mic", "0"], check=True)
    said = synthetic("stranger-phrase")
    room.play(speech.hiss(30, said.std() * 0.7))
    tap(page, "Unlock")
    heading(page, "Say your passphrase")
    room.play(said, after=1.5)
    page.get_by_text("It is too noisy").wait_for()


def test_an_update_keeps_the_voice_and_the_count(room, server, page, app, verifier, tmp_path):
    speech.enrol_synthetic(verifier, "owner", "phrase")
    keep(page, verifier.profile("owner"))
    tap(page, "Unlock")
    heading(page, "Say your passphrase")
    room.play(synthetic("stranger-phrase"), after=0.3)
    page.get_by_text("Once more, please.").wait_for()
    page.evaluate("navigator.serviceWorker.ready")
    caches = page.evaluate("caches.keys()")
    shutil.copytree(app, tmp_path / "app")
    try:
        build_app(app, MODEL.with_sections({"NEWS": b"news"}))
        os.utime(app / "offline.js", (time.time() + 9,) * 2)
        page.evaluate("async () => void (await (await navigator.serviceWorker.ready).update())")
        wait_until(lambda: page.evaluate("async () => Boolean((await navigator.serviceWorker.ready).waiting)"))
        page.goto("about:blank")  # an update takes over once the app is closed
        page.wait_for_timeout(500)
        page.goto(server.url)
        heading(page, "Locked")
        wait_until(lambda: not set(caches) & set(page.evaluate("caches.keys()")))
    finally:
        shutil.copytree(tmp_path / "app", app, dirs_exist_ok=True)
    assert page.evaluate(FAILURES) == 1
    tap(page, "Unlock")
    heading(page, "Say your passphrase")
    room.play(synthetic("owner-phrase-4"), after=0.3)
    note_the_code(page)
    heading(page, "Unlocked")
    assert "older model" in page.inner_text("#text")


def test_a_first_load_that_is_cut_short_offers_to_try_again(server):
    with chromium() as browser:
        page = browser.new_context(service_workers="block").new_page()
        page.route("**/model.spkr", lambda route: route.abort(), times=1)
        page.goto(server.url)
        heading(page, "The app could not start")
        assert buttons(page) == ["Try again"]
        tap(page, "Try again")
        heading(page, "Set up voice unlock")


def test_a_voice_stored_by_0_1_0_unlocks_safely_and_moves_to_the_new_model(room, page, app, tmp_path):
    with Verifier(old_store(tmp_path / "old")) as old:
        profile = old.profile("Pat")
        native = old.visit("Pat").verify(synthetic("owner-phrase-4"), sample_rate=speech.RATE)
    stored_size = "async () => (await (await import('./storage.js')).loadOwner()).model.length"
    shutil.copy(FROZEN / "model.spkr", app / "old.spkr")

    def unlock():
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        room.play(synthetic("owner-phrase-4"), after=0.3)

    keep(page, profile, "old.spkr")
    unlock()
    note_the_code(page)
    heading(page, "Unlocked")
    assert f"threshold {native.threshold:.1f}" in page.inner_text("#score")
    assert "older model" in page.inner_text("#text")
    tap(page, "Enrol again")
    tap(page, "Use a passphrase")
    for take in (1, 2, 3):
        page.get_by_text(f"Take {take} of 3").wait_for()
        room.play(synthetic(f"owner-phrase-{take}"), after=0.3)
    heading(page, "Your voice is set up")
    assert page.evaluate(stored_size) == len(MODEL.data)
    tap(page, "Lock again")
    unlock()
    heading(page, "Unlocked")
    assert "older model" not in page.inner_text("#text")


@pytest.mark.parametrize("simd", [True, False])
def test_profiles_and_scores_equal_the_native_builds(server, verifier, simd):
    script = """async ({ simd, takes, answer }) => {
        const { Core, downloadModel } = await import("./core.js");
        const core = await Core.load(await downloadModel(), simd), enrolment = core.enrolment("challenge");
        for (const [digits, samples] of takes) {
            enrolment.beginTake(16000, digits);
            enrolment.push(Float32Array.from(samples.split(" ")));
            enrolment.endTake();
        }
        const profile = enrolment.finish(), samples = Float32Array.from(answer.split(" "));
        core.openProfile(profile);
        core.beginVisit();
        const attempt = core.attempt(48000, "40917");
        for (let start = 0; start < samples.length; start += 960) attempt.push(samples.subarray(start, start + 960));
        return { simd: core.simd, profile: profile.join(), ...attempt.finish() };
    }"""

    def as_text(samples):
        return " ".join(map(repr, samples.tolist()))

    answer = resample_poly(synthetic_digits("40917") * 0.8, 3, 1).astype(np.float32)
    takes = {text: speech.synthetic(file.stem) * 0.8 for file, text in DIGIT_TAKES.items()}
    enrolment = verifier.enrolment("owner", mode="challenge")
    for text, samples in takes.items():
        enrolment.add(samples, text, sample_rate=speech.RATE)
    enrolment.finish()
    native = verifier.visit("owner").verify(answer, sample_rate=48000, prompt="40917")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(server.url)
        listed = [[text, as_text(samples)] for text, samples in takes.items()]
        found = page.evaluate(script, {"simd": simd, "takes": listed, "answer": as_text(answer)})
    print(f"SIMD {simd}: latency {found['latencyMs']:.1f} ms")
    assert found["simd"] == simd and found["profile"] == ",".join(map(str, verifier.profile("owner").data))
    assert (found["verdict"], found["score"], found["wordScore"]) == ("accept", native.score, native.word_score)


def test_a_blocked_microphone_and_plain_http_are_explained(room, server, app):
    with chromium("--deny-permission-prompts") as browser:
        page = browser.new_page()
        page.goto(server.url)
        tap(page, "Use a passphrase")
        page.get_by_text("The microphone is blocked").wait_for()
        page.route("http://phone.test/*", lambda route: route.fulfill(path=app / route.request.url.split("/")[-1]))
        page.goto("http://phone.test/index.html")
        heading(page, "This page needs HTTPS")
