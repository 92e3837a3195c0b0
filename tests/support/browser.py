"""Headless Chromium, on local files only."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]


class Browser:
    def __enter__(self):
        program = shutil.which("chromium") or pytest.skip("Chromium is not on PATH")
        self._driver = sync_playwright().start()
        self._browser = self._driver.chromium.launch(
            executable_path=program, args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        self.problems = []
        return self

    def __exit__(self, *_):
        self._browser.close()
        self._driver.stop()
        assert not self.problems

    def open(self, path, server=None):
        """The page must fit a phone, raise no error and ask for nothing but its own server."""
        allowed = ("file:", "data:", "blob:", server or "file:")
        page = self._browser.new_page(viewport={"width": 360, "height": 700}, offline=not server)
        page.on("pageerror", self.problems.append)
        page.on("dialog", self.problems.append)
        page.on(
            "request",
            lambda r: r.url.startswith(allowed) or self.problems.append(r),
        )
        page.goto(f"{server}{path}" if server else path.absolute().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page
