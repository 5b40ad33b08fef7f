"""Headless Chromium that reaches no network, for the viewer's tests."""

import io
import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
]


@contextmanager
def launched():
    """The browser found on PATH. Without one the test is skipped, except in CI, where it fails."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium was found on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=ARGUMENTS)
        yield browser
        browser.close()


def complaints_of(page):
    """A list that collects the page's console errors and exceptions."""
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    return complaints


def assert_views_show(notebook, folder):
    """Export a notebook that has run, check each view's picture and live canvas offline, and count them."""
    from nbconvert import HTMLExporter

    def has_drawing(thing):
        pixels = np.asarray(Image.open(io.BytesIO(thing.screenshot())).convert("RGB"), dtype=int)
        return (np.ptp(pixels, axis=-1) > 40).mean() > 3e-4

    path = folder / "export.html"
    path.write_text(HTMLExporter().from_notebook_node(notebook)[0], encoding="utf-8")
    with launched() as browser:
        page = browser.new_context(offline=True).new_page()
        page.set_default_timeout(120_000)
        page.goto(path.as_uri())
        frames = page.locator("iframe").all()
        for frame in frames:
            frame.scroll_into_view_if_needed()
            frame.content_frame.locator("canvas").wait_for()
            assert has_drawing(frame.content_frame.locator("canvas"))
            frame.evaluate("frame => frame.hidden = true")
            assert has_drawing(frame.locator("xpath=../img"))
    return len(frames)
