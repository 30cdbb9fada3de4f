"""The phone app in Chromium. One test hears a virtual sound device; the rest a fake microphone, which is quicker."""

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
from edge_spkr.core.model import Profile
from edge_spkr_tools.phone import build_app
from support import speech
from support.browser import chromium, heading, launch, picture, shows, tap
from support.frozen import RELEASES, old_model, old_store
from support.needs import need_program
from support.phone import FAKE, Phone, encoded
from support.sound_server import wait_until
from support.speech import MODEL, RATE, real_digits, synthetic, synthetic_digits

VIEWPORT = {"width": 390, "height": 780}
OWNER, STRANGER = synthetic("owner-phrase-4"), synthetic("stranger-phrase")
TAKES = [synthetic(f"owner-phrase-{take}") for take in (1, 2, 3)]
HAS_A_CODE = {"codes": ["hash"], "hasKeptCode": True}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_program("clang", "wasm-ld")
    build_app(folder := tmp_path_factory.mktemp("app"), MODEL)
    return folder


@pytest.fixture
def app(built, tmp_path):
    return shutil.copytree(built, tmp_path / "app")


@pytest.fixture
def server(app):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline)

        def copyfile(self, source, output):
            sizes.append(os.fstat(source.fileno()).st_size)
            super().copyfile(source, output)

    requests, sizes = [], []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=app)) as serving:
        threading.Thread(target=serving.serve_forever, args=[0.02], daemon=True).start()
        serving.url, serving.requests, serving.sizes = f"http://127.0.0.1:{serving.server_port}/", requests, sizes
        yield serving
        serving.shutdown()


@pytest.fixture(scope="module")
def browser():
    with chromium("--deny-permission-prompts", "--use-fake-device-for-media-stream") as opened:
        yield opened


@pytest.fixture
def phone(browser, server):
    with browser.new_context(viewport=VIEWPORT) as context:
        page, errors = context.new_page(), []
        page.add_init_script(path=FAKE)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        heading(page, "Set up voice unlock")
        yield Phone(page)
        assert not errors


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    with Verifier(tmp_path_factory.mktemp("store")) as verifier:
        speech.enrol_synthetic(verifier, "owner", "phrase")
        return verifier.profile("owner").data


def test_enrol_and_unlock_offline_through_a_sound_device(browser, room, server, tmp_path):
    # A profile on disk, as a private window's cache is too small for the model.
    with launch(
        browser.browser_type, profile=tmp_path / "profile", viewport=VIEWPORT, permissions=["microphone"]
    ) as context:
        page = context.new_page()
        page.goto(server.url)
        heading(page, "Set up voice unlock")
        picture(page, "phone-start")
        tap(page, "Use a passphrase")
        for take in range(3):
            shows(page, f"Take {take + 1} of 3")
            room.play(real_digits(6, "1508", take), after=0.3)
        Phone(page).note_the_code()
        heading(page, "Your voice is set up")
        page.get_by_role("button", name="Lock again").dblclick(delay=60)
        heading(page, "Locked")

        page.evaluate("navigator.serviceWorker.ready")
        assert all(request.startswith("GET ") and "?" not in request for request in server.requests)
        print(f"downloaded {sum(server.sizes)} bytes")
        assert sum(server.sizes) <= 3_500_000
        server.shutdown()
        server.server_close()
        page.reload()
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        room.play(real_digits(6, "1508", 4), after=0.3)
        heading(page, "Unlocked")
        assert "threshold" in page.inner_text("#score") and "ms" in page.inner_text("#latency")
        picture(page, "phone")
        Phone(page).go_to_background()
        heading(page, "Locked")
        assert not page.inner_text("#score")
        subprocess.run(["pactl", "set-sink-mute", "mic", "1"], check=True)
        tap(page, "Unlock")
        shows(page, "muted")


def test_a_digit_enrolment_outlasts_noise_a_mute_and_a_call_and_then_refuses_a_replay(phone):
    page, said = phone.page, Counter()

    def carry_on_after(trouble):
        shows(page, trouble)
        heading(page, "Paused")
        picture(page, "phone-paused")
        tap(page, "Carry on from take 26")
        shows(page, "Take 26 of 30")

    def answer_until(is_done):
        while not is_done():
            digit = phone.digits()
            phone.say(real_digits(6, digit, said[digit] % 5), 1.0)
            said[digit] += 1
            assert said.total() <= 40
            wait_until(lambda: page.evaluate("!!phone.deliver") or page.inner_text("#code"))

    tap(page, "Use prompted digits")
    shows(page, "Take 1 of 30")
    answer_until(lambda: "Take 26" in page.inner_text("#count"))
    phone.say(np.tile(np.pad(speech.hiss(0.3, 0.3), RATE), 30))
    carry_on_after("The takes so far are kept")
    phone.say(real_digits(6, phone.digits(), 2)[:3000], 0)
    page.evaluate("phone.track.muted = true")
    carry_on_after("muted")
    page.evaluate("phone.deliver = null")
    carry_on_after("a call or another app")
    phone.go_to_background()
    carry_on_after("Carry on when you are ready")
    answer_until(lambda: page.inner_text("#code"))
    phone.note_the_code()

    tap(page, "Lock again")
    tap(page, "Unlock")
    heading(page, "Read out these digits")
    for take in (5, 6, 7):  # a real voice may need the visit's other tries
        if page.evaluate("!!phone.deliver"):
            slowly = np.concatenate([np.pad(real_digits(6, digit, take), (0, 10000)) for digit in phone.digits()])
            phone.say(slowly)
    heading(page, "Unlocked")
    tap(page, "Lock again")
    phone.unlock(slowly)
    shows(page, "Try 2 of 3")
    picture(page, "phone-challenge")


def test_the_screen_stays_on_while_it_listens_and_a_lost_wake_lock_does_no_harm(phone):
    def held():
        return phone.page.evaluate("phone.wakeLocks.map((lock) => !lock.released)")

    tap(phone.page, "Use a passphrase")
    wait_until(lambda: held() == [True])
    phone.page.evaluate("phone.wakeLocks[0].release()")
    wait_until(lambda: held() == [False, True])
    tap(phone.page, "Stop")
    wait_until(lambda: held() == [False, False])
    phone.page.evaluate("phone.refusesWakeLock = true")
    tap(phone.page, "Use a passphrase")
    phone.give_takes(TAKES)
    heading(phone.page, "Your recovery code")
    picture(phone.page, "phone-code")


def test_a_call_during_added_takes_locks_and_only_the_owner_carries_on(phone, profile):
    phone.keep(profile, **HAS_A_CODE)
    phone.unlock(OWNER)
    tap(phone.page, "Add takes")
    phone.give_takes(TAKES[1:])
    shows(phone.page, "Take 3 of 3")
    phone.go_to_background()
    shows(phone.page, "Unlock to carry on")
    assert phone.buttons() == ["Unlock", "Use the recovery code"]
    phone.unlock(OWNER)
    tap(phone.page, "Carry on from take 3")
    phone.say(OWNER)
    heading(phone.page, "The takes were added")


def test_a_rate_beyond_the_cores_is_resampled(phone, profile):
    phone.keep(profile, **HAS_A_CODE)
    phone.page.evaluate("phone.rate = 192000")
    tap(phone.page, "Unlock")
    phone.say(resample_poly(np.pad(OWNER, RATE), 3, 1), 4.0)
    heading(phone.page, "Unlocked")


def test_each_try_is_numbered_and_each_refusal_has_a_way_on(phone, profile):
    phone.keep(profile, **HAS_A_CODE)
    phone.unlock(STRANGER, STRANGER, STRANGER)
    heading(phone.page, "Not recognised")
    assert "use the recovery code" in phone.page.inner_text("#text") and not phone.page.inner_text("#score")
    picture(phone.page, "phone-refused")
    noisy = np.pad(STRANGER, 2 * RATE)
    noisy += speech.hiss(len(noisy) / RATE, STRANGER.std() * 0.7)
    tap(phone.page, "Unlock")
    phone.say(np.tile(noisy, 3))
    shows(phone.page, "It is too noisy. Move closer, or wait for quiet. Or use the recovery code.")
    assert phone.lockout()["failures"] == 2


def test_no_cancel_or_reload_takes_a_guess_back_and_the_fifth_failure_gives_30_seconds(phone, profile):
    page = phone.page
    phone.keep(profile, **HAS_A_CODE)
    tap(page, "Unlock")
    tap(page, "Cancel")
    heading(page, "Locked")
    assert phone.lockout()["failures"] == 0
    tap(page, "Unlock")
    phone.say(STRANGER, 0)
    assert page.inner_text("#tries") == "Try 1 of 3"  # no verdict yet, where the owner may have had one
    tap(page, "Cancel")
    heading(page, "Locked")
    assert phone.lockout()["failures"] == 1
    for _ in range(3):
        tap(page, "Unlock")
        heading(page, "Say your passphrase")
        page.evaluate("Object.getPrototypeOf(indexedDB).open = () => ({})")
        page.reload()
    phone.unlock(STRANGER, STRANGER)
    page.wait_for_timeout(3000)
    phone.say(STRANGER)
    heading(page, "Too many attempts")
    assert 28 < phone.lockout()["secondsLeft"] <= 30 and phone.buttons() == ["Use the recovery code"]
    picture(page, "phone-delay")


def test_the_owner_does_not_forgive_a_guesser_and_a_siege_leaves_the_code(phone, profile):
    page = phone.page
    phone.keep(profile)
    phone.lockout(guesses=28)
    phone.unlock(STRANGER, STRANGER, STRANGER)
    heading(page, "Not recognised")
    phone.unlock(OWNER)
    code = phone.note_the_code()
    assert phone.lockout()["guesses"] == 29

    page.clock.set_system_time(time.time() + 400 * 86400)
    tap(page, "Lock again")
    phone.unlock(OWNER)
    heading(page, "Unlocked")
    assert phone.lockout(guesses=29, regainedMs=0)["guesses"] == 27  # a day's worth, whatever the clock says

    tap(page, "Lock again")
    phone.unlock(STRANGER, STRANGER, STRANGER)
    heading(page, "Voice unlock is stopped")
    page.clock.set_system_time(time.time() + 800 * 86400)
    page.reload()
    shows(page, "11:59:")
    picture(page, "phone-siege")
    phone.type_code(code)
    phone.note_the_code()
    tap(page, "Lock again")
    heading(page, "Locked")


def test_it_learns_from_unlocks_alone_until_told_to_stop_and_can_forget(phone, profile):
    def stored():
        return bytes(phone.stored("[...owner.profile]"))

    def change_setting(label, outcome):
        tap(phone.page, "Settings")
        picture(phone.page, "phone-settings")
        tap(phone.page, label)
        shows(phone.page, outcome)

    phone.keep(profile, **HAS_A_CODE)
    phone.unlock(STRANGER, STRANGER, STRANGER)
    heading(phone.page, "Not recognised")
    assert stored() == profile
    phone.unlock(OWNER)
    heading(phone.page, "Unlocked")
    wait_until(lambda: Profile(MODEL, stored(), "owner").has_learned)
    phone.page.evaluate("import('./session.js').then(({ load }) => load())")
    change_setting("Stop learning", "will learn no more")
    change_setting("Forget what was learned", "back as you enrolled it")
    tap(phone.page, "Lock again")
    phone.unlock(OWNER)
    heading(phone.page, "Unlocked")
    assert stored() == Profile(MODEL, profile, "owner").untaught().data


def test_an_answer_that_comes_late_does_not_unlock(phone, verifier):
    speech.enrol_synthetic(verifier, "owner", "challenge")
    phone.keep(verifier.profile("owner").data, **HAS_A_CODE)
    tap(phone.page, "Unlock")
    heading(phone.page, "Read out these digits")
    answer = synthetic_digits(phone.digits())
    phone.say(answer[: len(answer) // 2], 0)
    phone.page.clock.set_system_time(time.time() + 21)
    shows(phone.page, "The prompt ran out")
    phone.say(synthetic_digits(phone.digits()))
    heading(phone.page, "Unlocked")


def test_a_recovery_code_ends_only_when_that_is_said(phone, profile):
    page = phone.page

    def is_refused(code):
        tap(page, "Lock again")
        phone.type_code(code)
        shows(page, "That code is wrong")
        picture(page, "phone-recovery")
        return True

    phone.keep(profile)
    phone.unlock(OWNER)
    heading(page, "Your recovery code")
    first = page.inner_text("#code")
    assert not page.inner_text("#warning")
    page.reload()  # it was written down, and the app closed before the tap
    phone.type_code(f" {first.lower().replace('-', ' ')}")
    shows(page, "Your earlier code stops working")
    second = phone.note_the_code()
    assert is_refused(first)

    phone.type_code(second)
    third = phone.note_the_code()
    tap(page, "Settings")
    tap(page, "New recovery code")
    shows(page, "Your earlier code stops working")
    picture(page, "phone-new-code")
    on_request = phone.note_the_code()
    assert is_refused(third)

    phone.type_code(on_request)
    before_enrolling = phone.note_the_code()
    tap(page, "Enrol again")
    tap(page, "Use a passphrase")
    phone.give_takes(TAKES)
    shows(page, "Your earlier code no longer works")
    newest = page.inner_text("#code")
    page.reload()
    phone.type_code(before_enrolling)
    shows(page, "That code is wrong")
    phone.type_code(newest)
    phone.note_the_code()
    tap(page, "Settings")
    tap(page, "Delete my voice")
    heading(page, "Delete your voice?")
    tap(page, "Delete")
    heading(page, "Set up voice unlock")
    assert phone.stored("owner") is None


def test_wrong_recovery_codes_bring_a_delay(phone, profile):
    phone.keep(profile, **HAS_A_CODE)
    for _ in range(5):
        phone.type_code("guess")
    heading(phone.page, "Too many wrong codes")


def test_an_update_is_announced_and_keeps_the_voice_and_the_count(phone, app, profile):
    page, worker = phone.page, app / "offline.js"
    page.evaluate("navigator.serviceWorker.ready")
    phone.keep(profile, **HAS_A_CODE)
    phone.unlock(STRANGER)
    tap(page, "Cancel")
    caches = page.evaluate("caches.keys()")
    assert not page.get_by_text("An update is ready").is_visible()
    worker.write_text(worker.read_text().replace('VERSION = "', 'VERSION = "next '))
    os.utime(worker, (time.time() + 9,) * 2)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    shows(page, "An update is ready")
    picture(page, "phone-update")
    with page.expect_navigation():
        tap(page, "Update now")
    heading(page, "Locked")
    wait_until(lambda: not set(caches) & set(page.evaluate("caches.keys()")))
    assert phone.lockout()["failures"] == 1
    phone.unlock(OWNER)
    heading(page, "Unlocked")


@pytest.fixture
def keep_old_owner(phone, app, tmp_path):
    def keep(release):
        """Returns the result that the same profile gives in an upgraded store."""
        (app / "old.spkr").write_bytes(old_model(release))
        with Verifier(old_store(tmp_path / "old", release)) as old:
            phone.keep(old.profile("Pat").data, "old.spkr")
            return old.visit("Pat").verify(OWNER, sample_rate=RATE)

    return keep


@pytest.mark.parametrize("release", RELEASES)
def test_an_earlier_releases_voice_gets_the_newest_calibration_and_can_move_on(phone, keep_old_owner, release):
    page, native = phone.page, keep_old_owner(release)
    phone.unlock(OWNER)
    phone.note_the_code()
    assert f"threshold {native.threshold:.1f}" in page.inner_text("#score")
    assert "older model" in page.inner_text("#text")
    tap(page, "Enrol again")
    tap(page, "Use a passphrase")
    phone.give_takes(TAKES)
    phone.note_the_code()
    assert phone.stored("owner.model.length") == len(MODEL.data)
    tap(page, "Lock again")
    phone.unlock(OWNER)
    heading(page, "Unlocked")
    assert "older model" not in page.inner_text("#text")


def test_a_stranded_owner_is_told_why_and_starts_again_but_never_in_silence(phone, keep_old_owner):
    page = phone.page
    keep_old_owner("0.1.0")

    def ask_and_wait(hours):
        tap(page, "Start again")
        tap(page, "Begin the 24 hours")
        shows(page, "Someone asked to erase this voice")
        page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + hours * 3600)
        page.reload()
        shows(page, "Someone asked to erase this voice")

    phone.unlock(STRANGER, STRANGER, STRANGER)
    shows(page, "An update made the check stricter")
    picture(page, "phone-stranded")
    ask_and_wait(23)
    assert phone.buttons() == ["Unlock"]
    phone.unlock(OWNER)
    heading(page, "Your recovery code")
    page.reload()
    heading(page, "Locked")
    assert not page.inner_text("#warning") and "Erase and start again" not in phone.buttons()

    ask_and_wait(25)
    picture(page, "phone-restart")
    tap(page, "Erase and start again")
    tap(page, "Use a passphrase")
    phone.give_takes(TAKES)
    phone.note_the_code()
    tap(page, "Settings")
    tap(page, "Delete my voice")
    heading(page, "Delete your voice?")
    tap(page, "Delete")
    heading(page, "Set up voice unlock")
    page.reload()
    shows(page, "A voice was erased here without unlocking")


@pytest.mark.parametrize("simd", [True, False])
def test_profiles_and_scores_equal_the_native_builds(browser, server, verifier, simd):
    script = """async ({ simd, takes, answer }) => {
        const { Core, downloadModel } = await import("./core.js");
        const decoded = (text) => new Float32Array(Uint8Array.from(atob(text), (each) => each.charCodeAt(0)).buffer);
        const core = await Core.load(await downloadModel(), simd), enrolment = core.enrolment("challenge");
        for (const [digits, samples] of takes) {
            enrolment.beginTake(16000, digits);
            enrolment.push(decoded(samples));
            enrolment.endTake();
        }
        const profile = enrolment.finish(), samples = decoded(answer);
        core.openProfile(profile);
        core.beginVisit();
        const attempt = core.attempt(48000, "40917");
        for (let start = 0; start < samples.length; start += 960) attempt.push(samples.subarray(start, start + 960));
        return { simd: core.simd, profile: profile.join(), ...attempt.finish() };
    }"""

    answer = resample_poly(synthetic_digits("40917") * 0.8, 3, 1).astype(np.float32)
    takes = {text: speech.synthetic(file.stem) * 0.8 for file, text in DIGIT_TAKES.items()}
    enrolment = verifier.enrolment("owner", mode="challenge")
    for text, samples in takes.items():
        enrolment.add(samples, text, sample_rate=speech.RATE)
    enrolment.finish()
    native = verifier.visit("owner").verify(answer, sample_rate=48000, prompt="40917")
    with browser.new_context(service_workers="block") as context:
        page = context.new_page()
        page.goto(server.url)
        listed = [[text, encoded(samples)] for text, samples in takes.items()]
        found = page.evaluate(script, {"simd": simd, "takes": listed, "answer": encoded(answer)})
    print(f"SIMD {simd}: latency {found['latencyMs']:.1f} ms")
    assert found["simd"] == simd and found["profile"] == ",".join(map(str, verifier.profile("owner").data))
    assert (found["verdict"], found["score"], found["wordScore"]) == ("accept", native.score, native.word_score)


def test_a_first_load_that_is_cut_short_a_blocked_microphone_and_plain_http_are_explained(browser, server, app):
    with browser.new_context(service_workers="block") as context:
        page = context.new_page()
        page.route("**/model.spkr", lambda route: route.abort(), times=1)
        page.goto(server.url)
        heading(page, "The app could not start")
        tap(page, "Try again")
        tap(page, "Use a passphrase")
        shows(page, "The microphone is blocked")
        page.route("http://phone.test/*", lambda route: route.fulfill(path=app / route.request.url.split("/")[-1]))
        page.goto("http://phone.test/index.html")
        heading(page, "This page needs HTTPS")
