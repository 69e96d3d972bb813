"""Data for the dashboard to show, and ways to read its pages."""

import time

import numpy as np

from tests.protocols.wire import remote_write
from tests.servers import stream_path

_DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.body.dispatchEvent(drop);
}"""
_SHARE_IN_COLOUR = """(canvas, [from, to, channel, margin]) => {
  const [left, width] = [from * canvas.width, (to - from) * canvas.width];
  const { data } = canvas.getContext("2d").getImageData(left, 0, width, canvas.height);
  const isColour = (value, at) => at % 4 === channel && value > data[at - channel] + margin;
  return (4 * data.filter(isColour).length) / data.length;
}"""


def drop(page, *files):
    """Each file is a name and its text."""
    page.locator("main > *:not(noscript)").wait_for(state="attached")
    page.evaluate(_DROP, files)


def painted_share(canvas, between=(0, 1), colour="blue"):
    """Of the pixels between two shares of the width, those with far more of it than of red."""
    return canvas.evaluate(_SHARE_IN_COLOUR, [*between, {"green": 1, "blue": 2}[colour], 60])


def forgive(errors, text):
    assert any(text in error for error in errors)
    errors[:] = [error for error in errors if text not in error]


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(50, 1, size).round(2).tolist()


def send(server, name, **body):
    server.http.post(stream_path(name, "/observations"), json=body).raise_for_status()


def send_series(server, *series, interval=15):
    """Each is a metric, its labels and its values, the last of which is of just now."""
    now = int(time.time())
    timed = [
        (metric, labels, [(now - interval * age, x) for age, x in enumerate(values[::-1])][::-1])
        for metric, labels, values in series
    ]
    remote_write(server.http, timed).raise_for_status()


def fact(page, term):
    return page.locator(".facts div", has=page.get_by_text(term, exact=True)).locator("dd")
