"""The system's Firefox, driven over WebDriver BiDi. Playwright can drive only its own build."""

import json
import shutil
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory

from websockets.sync.client import connect

from harness.servers import wait_for

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
QUIET = {
    "app.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # No name resolves, so only a numeric address is reached.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}


class Tab:
    """Its clicks and keys are a person's: a browser restores only what a person entered."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, count()
        self._send("session.new", capabilities={})
        self._id = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(120))).get("id") != number:
            pass
        if answer["type"] == "error":
            raise RuntimeError(answer["message"])
        return answer["result"]

    def _run(self, script):
        target = {"context": self._id}
        ran = self._send("script.evaluate", expression=script, target=target, awaitPromise=True)
        if ran["type"] == "exception":
            raise RuntimeError(ran["exceptionDetails"]["text"])
        return ran["result"]

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._id, actions=[source])

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def back(self):
        self._send("browsingContext.traverseHistory", context=self._id, delta=-1)

    def evaluate(self, expression):
        return json.loads(self._run(f"JSON.stringify(({expression}) ?? null)")["value"])

    def wait_until(self, expression):
        def holds():
            with suppress(RuntimeError):  # Between two pages.
                return self.evaluate(f"document.readyState === 'complete' && !!({expression})")

        wait_for(holds)

    def _element(self, selector):
        find = f"document.querySelector({json.dumps(selector)})"
        self._run(f"{find}.scrollIntoView({{block: 'center'}})")
        return {"sharedId": self._run(find)["sharedId"]}

    def click(self, selector):
        origin = {"type": "element", "element": self._element(selector)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *presses])

    def type(self, selector, text):
        """In a list of options, typing picks one."""
        self._run(f"document.querySelector({json.dumps(selector)}).focus()")
        self._act("key", [{"type": t, "value": key} for key in text for t in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        element = self._element(selector)
        self._send("input.setFiles", context=self._id, element=element, files=[str(path)])


@contextmanager
def firefox():
    with TemporaryDirectory() as profile:
        settings = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in QUIET.items())
        Path(profile, "user.js").write_text("".join(settings))
        command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with Popen(command, stdout=DEVNULL, stderr=PIPE, text=True) as process:
            try:
                line = next(each for each in process.stderr if "BiDi listening on" in each)
                with connect(f"{line.split()[-1]}/session", proxy=None) as socket:
                    yield Tab(socket)
            finally:
                process.terminate()
