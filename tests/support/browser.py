"""Headless Chromium, from the system."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from support.needs import need_module, need_program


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
    page.get_by_role("heading", name=text).wait_for(timeout=40_000)


def picture(page, name):
    if folder := os.environ.get("EDGE_SPKR_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))
