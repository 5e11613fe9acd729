"""Headless Chromium, driven through its DevTools pipe. It can resolve no host name.

The page's requests for KaTeX are answered from the npm package, so its hashes are really checked.
"""

import base64
import contextlib
import json
import os
import queue
import shutil
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"),
]
TYPES = {".css": "text/css", ".js": "text/javascript", ".woff2": "font/woff2"}
KEYS = {"Enter": (13, "\r"), "Tab": (9, ""), "Escape": (27, "")}
KEYS |= {"ArrowLeft": (37, ""), "ArrowRight": (39, "")}


class PageLeft(AssertionError):
    """The page was replaced by the next before it answered."""


class Browser:
    """`cdn` is "up", "down", "hanging" or "tampered". `requests` are the addresses asked for."""

    def __init__(self):
        program, katex = map(os.environ.get, ("JUDGE_LIB_BROWSER", "JUDGE_LIB_KATEX"))
        if not program or not katex:
            raise unittest.SkipTest("JUDGE_LIB_BROWSER and JUDGE_LIB_KATEX are not both set")
        self.katex = Path(katex)
        version = json.loads((self.katex / "package.json").read_bytes())["version"]
        self.cdn_address = f"https://cdn.jsdelivr.net/npm/katex@{version}/"
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.program = program
        self._start()

    def _start(self):
        flags = [*FLAGS, f"--user-data-dir={self.profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium reads commands from descriptor 3, and answers on descriptor 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, self.program, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.messages, self.sent, self.session = queue.Queue(), 0, {}
        self.cdn, self.requests, self.errors = "up", [], []
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        tab = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **tab, flatten=True)
        self.send("Runtime.enable")
        self.send("Network.enable")
        self.send("Network.setCacheDisabled", cacheDisabled=True)
        self.send("Fetch.enable", patterns=[{"urlPattern": "http*"}])

    def _stop(self):
        self.process.stdin.close()
        self.process.wait(60)
        self.reader.join(60)
        self.process.stdout.close()

    def restart(self):
        """Quit, and start again with the same profile."""
        self._stop()
        self._start()

    def close(self):
        self._stop()
        self.profile.cleanup()

    def _read(self):
        rest = b""
        while chunk := self.process.stdout.read1():
            *whole, rest = (rest + chunk).split(b"\0")
            for message in whole:
                self.messages.put(json.loads(message))

    def _post(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return self.sent

    def send(self, method, **params):
        number = self._post(method, **params)
        while (message := self.messages.get(timeout=300)).get("id") != number:
            if message.get("method") == "Fetch.requestPaused":
                self._answer(message["params"]["requestId"], message["params"]["request"]["url"])
            elif message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"]["exceptionDetails"])
        if "error" in message:
            has_left = "navigated" in message["error"]["message"]
            raise (PageLeft if has_left else AssertionError)(message["error"])
        return message["result"]

    def _answer(self, request, url):
        self.requests.append(url)
        if self.cdn == "down" or not url.startswith(self.cdn_address):
            self._post("Fetch.failRequest", requestId=request, errorReason="Failed")
        elif self.cdn != "hanging":
            path = self.katex / url.removeprefix(self.cdn_address)
            body = path.read_bytes() + (b"/**/" if self.cdn == "tampered" else b"")
            headers = {"Content-Type": TYPES[path.suffix], "Access-Control-Allow-Origin": "*"}
            self._post(
                "Fetch.fulfillRequest",
                requestId=request,
                responseCode=200,
                responseHeaders=[{"name": name, "value": value} for name, value in headers.items()],
                body=base64.b64encode(body).decode(),
            )

    def value(self, expression):
        result = self.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in result:
            raise AssertionError(result["exceptionDetails"])
        return result["result"].get("value")

    def _holds(self, condition):
        try:
            return self.value(f"Boolean({condition})")
        except PageLeft:
            return False

    def wait(self, condition):
        deadline = time.monotonic() + 30
        while not self._holds(condition):
            if time.monotonic() > deadline:
                raise AssertionError(f"never true: {condition}")
            time.sleep(0.02)

    def open(self, path, address="", width=1280, dark=False, cdn="up"):
        """Load the page afresh, as a reload or a pasted link does."""
        self.send("Page.navigate", url="about:blank")
        self.cdn, self.requests, self.errors = cdn, [], []
        self.resize(width)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.send("Emulation.setEmulatedMedia", features=[scheme])
        self.send("Page.navigate", url=Path(path).resolve().as_uri() + address)
        state = "interactive" if cdn == "hanging" else "complete"
        self._await_page(f"location.protocol == 'file:' && document.readyState == '{state}'")

    def _await_page(self, condition):
        self.wait(condition)
        self.value("typeof storeOpened == 'object' && storeOpened")
        if self.cdn != "hanging":
            self.value("typeof katexSettled == 'object' && katexSettled")
        self.settle()

    def reload(self):
        self.value("window.isOld = true")
        self.send("Page.reload")
        self._await_page("!window.isOld && document.readyState == 'complete'")

    @contextlib.contextmanager
    def on_each_page(self, source):
        """Run a script before each page's own, to simulate what another browser would do."""
        self.send("Page.enable")
        script = self.send("Page.addScriptToEvaluateOnNewDocument", source=source)
        try:
            yield
        finally:
            self.send("Page.removeScriptToEvaluateOnNewDocument", **script)

    def go(self, steps):
        """Press Back or Forward, within the page."""
        self.value(f"new Promise(done => (onpopstate = () => done(), history.go({steps})))")
        self.settle()

    def resize(self, width, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def each(self, selector, expression="e.textContent"):
        """The value of `expression` for each visible element `e` that the selector finds."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def click(self, selector):
        self.each(selector, "e.click()")
        self.settle()

    def tap(self, selector, clicks=1):
        """Click with the mouse, which reaches only what is in view and not covered."""
        [box] = self.each(selector, "e.getBoundingClientRect().toJSON()")
        spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for count in range(1, clicks + 1):
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "button": "left", "clickCount": count}
                self.send("Input.dispatchMouseEvent", **event, **spot)
        self.settle()

    def press(self, *keys, **more):
        for key in keys:
            code, text = KEYS.get(key, (0, key))
            for kind in ("keyDown", "keyUp"):
                event = {"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}
                self.send("Input.dispatchKeyEvent", **event, **more)
        self.settle()

    def download(self, selector, folder):
        """Tap something that saves a file, and return the file's path."""
        folder.mkdir()
        where = {"behavior": "allow", "downloadPath": str(folder.resolve())}
        self.send("Browser.setDownloadBehavior", **where)
        self.tap(selector)
        deadline = time.monotonic() + 30
        while not any(path.stat().st_size for path in folder.glob("*.csv")):
            if time.monotonic() > deadline:
                raise AssertionError("nothing was saved")
            time.sleep(0.02)
        return next(folder.glob("*.csv"))

    def settle(self):
        self.value("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def screenshot(self):
        """The window as a PNG."""
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])

    def pdf(self):
        a4 = {"paperWidth": 8.27, "paperHeight": 11.69}
        return base64.b64decode(self.send("Page.printToPDF", **a4)["data"])

    def printed_pages(self):
        """The text of each page on A4."""
        if not shutil.which("pdftotext"):
            raise unittest.SkipTest("needs pdftotext")
        command = ["pdftotext", "-layout", "-", "-"]
        ran = subprocess.run(command, input=self.pdf(), capture_output=True, check=True)
        return ran.stdout.decode().split("\f")[:-1]


class BrowserCase(unittest.TestCase):
    """Has a browser, and a `path` for a page. A script's error fails the test."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "page.html")

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])
