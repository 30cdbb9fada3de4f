"""Headless Chromium, from the system."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from support.needs import need_module, need_program

SIZES = [(390, 780), (740, 340), (800, 480), (1280, 800)]


def launch(browser_type, *arguments, profile=None, **options):
    """Returns a browser, or given a folder for its profile, a context with the `options`."""
    # Every name but loopback fails to resolve, so neither a page nor the browser can reach out.
    confined = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    options |= {"executable_path": shutil.which("chromium"), "args": [confined, *arguments], "env": dict(os.environ)}
    return browser_type.launch_persistent_context(profile, **options) if profile else browser_type.launch(**options)


@contextmanager
def chromium(*arguments):
    need_program("chromium")
    with need_module("playwright.sync_api").sync_playwright() as playwright:
        browser = launch(playwright.chromium, *arguments)
        yield browser
        browser.close()


def heading(page, text):
    page.get_by_role("heading", name=text).wait_for(timeout=30_000)


def shows(page, text):
    page.get_by_text(text).first.wait_for(timeout=30_000)


def tap(page, label):
    """By the keyboard, as quick clicks in one place would be taken for a double tap."""
    page.get_by_role("button", name=label).first.press("Enter")


def picture(page, name, scrolls=False):
    """Checks that everything is in view on each size of screen. EDGE_SPKR_SCREENSHOTS names a folder for pictures."""
    before = page.viewport_size
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        if folder := os.environ.get("EDGE_SPKR_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}x{height}.png"))
        needed = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
        assert needed[0] <= width and (scrolls or needed[1] <= height), (name, width, height, needed)
    page.set_viewport_size(before)
