"""Debian's Firefox, driven by WebDriver BiDi.

Playwright drives only its own build: it starts with a command that Firefox ESR does not have.
"""

import itertools
import json
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from websockets.sync.client import connect

from tests.programs import free_port, require, running, wait_until

_FIND = """(selector, text) => [...document.querySelectorAll(selector)]
  .find((node) => node.checkVisibility() && node.textContent.includes(text))"""
_BOX = """(node) => {
  node.scrollIntoView({ block: "center" });
  return node.getBoundingClientRect();
}"""


class Element(NamedTuple):
    tab: "Tab"
    selector: str
    text: str

    def evaluate(self, function, argument=None):
        """It is looked up anew each time, since pages redraw. None if it is not shown."""
        found = f"({_FIND})(...{json.dumps([self.selector, self.text])})"
        call = f"((node) => node ? ({function})(node, {json.dumps(argument)}) : null)({found})"
        return self.tab.evaluate(call)

    def drag(self, start, end):
        """With the mouse, between two shares of its width."""
        box = wait_until(lambda: self.evaluate(_BOX), what=self.selector)

        def move(share):
            x, y = box["left"] + share * box["width"], box["top"] + box["height"] / 2
            return {"type": "pointerMove", "x": int(x), "y": int(y)}

        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        steps = [move(start), down, move((start + end) / 2), move(end), up]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self.tab.send("input.performActions", context=self.tab.context, actions=[mouse])


class Tab:
    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]
        size = {"width": 1280, "height": 900}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(120)))["type"] == "event":
            entry = message["params"]
            if entry["level"] == "error" and entry["source"]["context"] == self.context:
                self.errors.append(entry["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify({expression})", "awaitPromise": False}
        reply = self.send("script.evaluate", target={"context": self.context}, **script)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def find(self, selector, text=""):
        """Waits for the first that is shown and holds the text."""
        element = Element(self, selector, text)
        wait_until(lambda: element.evaluate("() => true"), what=f"{selector} with {text!r}")
        return element

    def click(self, selector, text=""):
        self.find(selector, text).drag(0.5, 0.5)


@contextmanager
def firefox(folder):
    port = free_port()
    command = [require("firefox-esr"), "--headless", "--profile", folder]
    command += ["--remote-debugging-port", port]
    with (
        running(command, port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
        connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=120) as socket,
    ):
        yield Tab(socket)
