"""The phone app in Chromium. Its microphone is a virtual device that plays real speech."""

import functools
import http.server
import shutil
import threading

import numpy as np
import pytest
from scipy.signal import resample_poly

from edge_spkr import Verifier
from edge_spkr.audio.demo_clips import DIGIT_TAKES
from edge_spkr_tools.phone import build_app
from support import speech
from support.browser import chromium, heading, picture
from support.frozen import FROZEN, old_store
from support.needs import need_program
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


def tap(page, label):
    page.get_by_role("button", name=label).click()


def test_enrol_unlock_reload_and_go_offline(room, server):
    def attempt(samples, outcome):
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        player = room.play(samples, after=0.3)
        heading(page, outcome)
        player.kill()

    with chromium() as browser:
        context = browser.new_context(permissions=["microphone"], **PHONE)
        page = context.new_page()
        page.goto(server.url)
        heading(page, "Set up voice unlock")
        picture(page, "phone-start")
        tap(page, "Use a passphrase")
        heading(page, "Say your passphrase")
        for take in range(3):
            room.play(real_digits(0, "1508", take), after=1.2).wait()
            picture(page, "phone-enrolling")
        heading(page, "Your voice is set up")
        attempt(real_digits(0, "1508", 4), "Unlocked")
        assert "threshold" in page.inner_text("#score") and "ms" in page.inner_text("#latency")
        picture(page, "phone")

        page.evaluate("navigator.serviceWorker.ready")
        assert all(request.startswith("GET ") and "?" not in request for request in server.requests)
        server.shutdown()
        server.server_close()
        context.set_offline(True)
        page.reload()
        heading(page, "Locked")
        attempt(real_digits(0, "1508", 5), "Unlocked")
        tap(page, "Lock again")
        attempt(real_digits(1, "1508", 4), "Not recognised")
        attempt(real_digits(0, "4927", 4), "Not recognised")
        for _ in range(3):  # giving up counts too, or prompts could be drawn without end
            tap(page, "Unlock")
            heading(page, "Say your passphrase")
            tap(page, "Cancel")
        heading(page, "Too many attempts")
        page.reload()
        heading(page, "Too many attempts")
        page.on("dialog", lambda dialog: dialog.accept())
        tap(page, "Delete my voice")
        heading(page, "Set up voice unlock")
        page.reload()
        heading(page, "Set up voice unlock")


def test_a_challenge_refuses_a_replay(room, server, verifier):
    speech.enrol_real_digits(verifier, "owner")
    keep = """async (profile) => {
        const [{ saveOwner }, { downloadModel }] = [await import("./storage.js"), await import("./core.js")];
        await saveOwner({ profile: new Uint8Array(profile), model: await downloadModel() });
    }"""
    with chromium() as browser:
        page = browser.new_context(permissions=["microphone"], **PHONE).new_page()
        page.goto(server.url)
        tap(page, "Use prompted digits")
        for digit in "01":
            page.locator("#digits", has_text=digit).wait_for()
            room.play(real_digits(0, digit, 0), after=0.3)
        page.locator("#digits", has_text="2").wait_for()
        page.evaluate(keep, list(verifier.profile("owner").data))
        recording = None
        for outcome in ("Unlocked", "Not recognised"):
            page.reload()
            tap(page, "Unlock")
            heading(page, "Read out these digits")
            picture(page, "phone-challenge")
            recording = real_digits(0, page.inner_text("#digits").split(), 3) if recording is None else recording
            room.play(recording, after=0.3)
            heading(page, outcome)


def test_a_voice_stored_by_0_1_0_unlocks_safely_and_moves_to_the_new_model(room, server, app, tmp_path):
    with Verifier(old_store(tmp_path / "old")) as old:
        profile, native = (
            old.profile("Pat").data,
            old.verify("Pat", synthetic("owner-phrase-4"), sample_rate=speech.RATE),
        )
    keep = """async (profile) => {
        const { saveOwner } = await import("./storage.js"), model = await (await fetch("old.spkr")).arrayBuffer();
        await saveOwner({ profile: new Uint8Array(profile), model: new Uint8Array(model) });
    }"""
    stored_size = "async () => (await (await import('./storage.js')).loadOwner()).model.length"
    shutil.copy(FROZEN / "model.spkr", app / "old.spkr")

    def unlock():
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        room.play(synthetic("owner-phrase-4"), after=0.3)
        heading(page, "Unlocked")

    with chromium() as browser:
        page = browser.new_context(permissions=["microphone"], **PHONE).new_page()
        page.goto(server.url)
        page.evaluate(keep, list(profile))
        page.reload()
        unlock()
        assert f"threshold {native.threshold:.1f}" in page.inner_text("#score") and "older model" in page.inner_text(
            "#text"
        )
        tap(page, "Enrol again")
        heading(page, "Say your passphrase")
        for take in (1, 2, 3):
            room.play(synthetic(f"owner-phrase-{take}"), after=1.2).wait()
        heading(page, "Your voice is set up")
        assert page.evaluate(stored_size) == len(MODEL.data)
        unlock()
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
        const attempt = core.attempt(48000, "40917");
        for (let start = 0; start < samples.length; start += 960) attempt.push(samples.subarray(start, start + 960));
        return { simd: core.simd, profile: profile.join(), ...attempt.finish() };
    }"""

    def as_text(samples):
        return " ".join(map(repr, samples.tolist()))

    answer = resample_poly(synthetic_digits("40917") * 0.8, 3, 1).astype(np.float32)
    takes = {text: speech.synthetic(file.stem) * 0.8 for file, text in DIGIT_TAKES.items()}
    verifier.enroll("owner", list(takes.values()), mode="challenge", texts=list(takes), sample_rate=speech.RATE)
    native = verifier.verify("owner", answer, sample_rate=48000, prompt="40917")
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
