"""Headless Firefox, on local files only.

Playwright needs its own build of Firefox, or commands that Debian's lacks. So this speaks the
W3C's WebDriver BiDi to it directly, over a loopback socket.
"""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from PIL import Image
from websockets.sync.client import connect

PATIENCE = 60  # seconds, which only a failing test waits
KEYS = {"\n": "\ue007", "\x1b": "\ue00c", "→": "\ue014"}
PREFERENCES = {
    # No name can be looked up, and nothing should try.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "telemetry.fog.test.localhost_port": -1,
    "app.normandy.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "browser.startup.page": 0,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    # These spare processes that no test needs.
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.alwaysOpenPanel": False,
}


def until(ask, what):
    deadline = time.monotonic() + PATIENCE
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.05)
    return answer


@contextmanager
def running_firefox(home):
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not on PATH")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (home / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", home, "--remote-debugging-port=0"]
    environment = os.environ | {
        "HOME": str(home),
        "MOZ_CRASHREPORTER_DISABLE": "1",
        "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",  # without it, services.settings.server is ignored
    }
    log = home / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            address = until(lambda: re.search(r"ws://127\S+(?=\n)", log.read_text()), "Firefox")[0]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                firefox = Firefox(socket)
                yield firefox
                firefox.send("browser.close")
            process.wait(PATIENCE)
        finally:
            process.kill()


class Firefox:
    def __init__(self, socket):
        self._socket, self._numbers = socket, count()
        self._events, self._computers = [], []
        self.send(
            "session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "ignore"}}
        )
        names = ["userPromptOpened", "downloadEnd"]
        events = ["log.entryAdded", *(f"browsingContext.{name}" for name in names)]
        self.send("session.subscribe", events=events)

    def post(self, method, **params):
        """Without waiting for the reply."""
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        return number

    def send(self, method, **params):
        number = self.post(method, **params)
        while (message := self._receive()).get("id") != number:
            pass
        assert message["type"] == "success", message
        return message["result"]

    def event(self, method):
        while not (found := [event for event in self._events if event["method"] == method]):
            self._receive()
        self._events.remove(found[0])
        return found[0]["params"]

    def _receive(self):
        message = json.loads(self._socket.recv(PATIENCE))
        if message["type"] == "event":
            self._events.append(message)
        return message

    def open(self, path, beside=None):
        """A tab as wide as a phone, with storage of its own unless it is `beside` another."""
        computer = beside.computer if beside else self._new_computer()
        context = self.send("browsingContext.create", type="tab", userContext=computer)["context"]
        tab = Tab(self, computer, context)
        tab.resize(360, 700)
        tab.command("navigate", url=Path(path).absolute().as_uri(), wait="complete")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        return tab

    def _new_computer(self):
        self._computers.append(computer := self.send("browser.createUserContext")["userContext"])
        (folder := Path(f"downloads-{len(self._computers)}")).mkdir()
        behaviour = {"type": "allowed", "destinationFolder": str(folder.absolute())}
        self.send(
            "browser.setDownloadBehavior", downloadBehavior=behaviour, userContexts=[computer]
        )
        return computer

    def close_tabs(self):
        """No page may have raised an error, or an unexpected dialog or download."""
        while self._computers:
            self.send("browser.removeUserContext", userContext=self._computers.pop())
        unexpected, self._events = self._events, []
        assert not [event for event in unexpected if event["params"].get("level") != "warn"]


class Tab:
    def __init__(self, firefox, computer, context):
        self.firefox, self.computer, self.context = firefox, computer, context

    def command(self, name, **params):
        return self.firefox.send(f"browsingContext.{name}", context=self.context, **params)

    def resize(self, width, height):
        self.command("setViewport", viewport={"width": width, "height": height})

    def reload(self):
        self.command("reload", wait="complete")

    def _evaluate(self, expression):
        target = {"context": self.context}
        reply = self.firefox.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return reply["result"]

    def evaluate(self, expression):
        return json.loads(self._evaluate(f"JSON.stringify(({expression}) ?? null)")["value"])

    def wait_for(self, expression):
        until(lambda: self.evaluate(expression), expression)

    def texts(self, selector):
        """Of the elements that are shown."""
        shown = f"[...document.querySelectorAll({selector!r})].filter((e) => e.checkVisibility())"
        return self.evaluate(f"{shown}.map((e) => e.innerText)")

    def _element(self, selector):
        return {"sharedId": self._evaluate(f"document.querySelector({selector!r})")["sharedId"]}

    def colour_of(self, selector):
        """As drawn, a little above the element's middle."""
        clip = {"type": "element", "element": self._element(selector)}
        picture = base64.b64decode(self.command("captureScreenshot", clip=clip)["data"])
        with Image.open(io.BytesIO(picture)) as image:
            return image.getpixel((image.width // 2, image.height // 4))

    def _clicks(self, selector, times):
        self._evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        origin = {"type": "element", "element": self._element(selector)}
        actions = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * times
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        return {"context": self.context, "actions": [mouse]}

    def click(self, selector, times=1):
        self.firefox.send("input.performActions", **self._clicks(selector, times))
        self.firefox.send("input.releaseActions", context=self.context)  # it ends a double click

    def question_after(self, selector, accept):
        """The click returns only once its dialog is answered."""
        self.firefox.post("input.performActions", **self._clicks(selector, 1))
        message = self.firefox.event("browsingContext.userPromptOpened")["message"]
        self.command("handleUserPrompt", accept=accept)
        return message

    def download_after(self, selector):
        self.click(selector)
        return Path(self.firefox.event("browsingContext.downloadEnd")["filepath"])

    def type(self, text):
        keys = [KEYS.get(letter, letter) for letter in text]
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self.firefox.send("input.performActions", context=self.context, actions=[keyboard])

    def choose_file(self, selector, path):
        files, element = [str(path.absolute())], self._element(selector)
        self.firefox.send("input.setFiles", context=self.context, element=element, files=files)
