"""The phone app in a browser page, as its owner uses it."""

import base64
from pathlib import Path

import numpy as np

from support.browser import heading, shows, tap
from support.sound_server import wait_until
from support.speech import RATE

FAKE = Path(__file__).with_name("fake_phone.js")
_KEEP = """async ([profile, file, more]) => {
    const { changeOwner } = await import("./storage.js"), model = await (await fetch(file)).arrayBuffer();
    const bytes = Uint8Array.from(atob(profile), (letter) => letter.charCodeAt(0));
    await changeOwner(() => ({ profile: bytes, model: new Uint8Array(model), ...more }));
}"""
_GO_TO_BACKGROUND = """() => {
    Object.defineProperty(document, "hidden", { value: true, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    delete document.hidden;
}"""
_LOCKOUT = """async (changes) => {
    const before = await (await import("./storage.js")).update("lockout", (now) => ({ ...now, ...changes }));
    return { failures: 0, ...before };
}"""


def encoded(samples):
    return base64.b64encode(np.asarray(samples, np.float32).tobytes()).decode()


class Phone:
    def __init__(self, page):
        self.page = page

    def keep(self, profile, model="model.spkr", title="Locked", **more):
        """Stores an owner as every release has done."""
        self.page.evaluate(_KEEP, [base64.b64encode(profile).decode(), model, more])
        self.page.reload()
        heading(self.page, title)

    def stored(self, expression):
        return self.page.evaluate(
            f"async () => {{ const owner = await (await import('./storage.js')).loadOwner(); return {expression}; }}"
        )

    def lockout(self, **changes):
        """Returns it as it was."""
        return self.page.evaluate(_LOCKOUT, changes)

    def buttons(self):
        return self.page.locator("#actions").get_by_role("button").all_inner_texts()

    def digits(self):
        return self.page.text_content("#digits").replace(" ", "")

    def go_to_background(self):
        self.page.evaluate(_GO_TO_BACKGROUND)

    def say(self, samples, pause_seconds=2.0):
        """Into the fake microphone."""
        wait_until(lambda: self.page.evaluate("document.body.dataset.state == 'listening' && !!phone.deliver"))
        padded = np.pad(samples, (RATE // 2, round(pause_seconds * RATE)))
        self.page.evaluate("(samples) => phone.say(samples)", encoded(padded))

    def unlock(self, *tries):
        tap(self.page, "Unlock")
        for number, samples in enumerate(tries, 1):
            shows(self.page, f"Try {number} of 3")
            self.say(samples)

    def give_takes(self, takes):
        for number, samples in enumerate(takes, 1):
            shows(self.page, f"Take {number} of")
            self.say(samples)

    def note_the_code(self):
        heading(self.page, "Your recovery code")
        code = self.page.inner_text("#code")
        tap(self.page, "I have written it down")
        self.page.locator("#code").wait_for(state="hidden")
        return code

    def type_code(self, typed):
        if self.page.inner_text("#title") != "Enter the recovery code":
            tap(self.page, "Use the recovery code")
        self.page.get_by_label("Recovery code").fill(typed)
        self.page.keyboard.press("Enter")
        wait_until(lambda: not self.page.input_value("#typed"))
