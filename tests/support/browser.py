"""Headless Chromium, from the system."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from support.needs import need_module, need_program

SIZES = [(390, 780), (740, 340), (800, 480), (1280, 800)]
DOUBLE_TAP_MS = 460


@contextmanager
def chromium(*arguments):
    need_program("chromium")
    # Every name but loopback fails to resolve, so neither a page nor the browser can reach out.
    confined = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with need_module("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[confined, *arguments])
        yield browser
        browser.close()


def heading(page, text):
    page.get_by_role("heading", name=text).wait_for(timeout=30_000)


def tap(page, label):
    page.wait_for_timeout(DOUBLE_TAP_MS)
    page.get_by_role("button", name=label).first.click()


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
