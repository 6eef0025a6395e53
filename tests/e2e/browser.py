"""A real Chromium, for the tests that need a browser's behaviour."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from peers.daemon import PATIENCE


@contextmanager
def open_page(*flags):
    executable = shutil.which("chromium")
    assert executable, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=flags)
        page = browser.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()
