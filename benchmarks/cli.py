"""`bitspike score` from start to finish, beside Random Cut Forest in a bare loop."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.peers import best_seconds, forest_rate

BITSPIKE = Path(sys.executable).with_name("bitspike")
MILLION = 1_000_000


def write_series(path, rows, line="{},{}\n", header="timestamp,value\n"):
    """A value each minute, with a daily season."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(header)
        for minutes in np.array_split(np.arange(rows), rows // 20_000 + 1):
            times = (1_600_000_000 + 60 * minutes).astype("datetime64[s]").astype(str).tolist()
            values = 50 + 10 * np.sin(minutes * 2 * np.pi / 1440) + rng.normal(size=len(minutes))
            file.writelines(map(line.format, times, values.round(3).tolist()))
    return path


def run(*arguments):
    """Seconds, and peak memory in megabytes."""
    start = time.perf_counter()
    outputs = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([BITSPIKE, *arguments], **outputs) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (arguments, said)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main():
    json_line = '{{"timestamp": "{}", "value": {}}}\n'
    cases = [
        ("CSV", 1000, 3, {}),
        ("CSV", MILLION, 3, {}),
        ("CSV", 3 * MILLION, 1, {}),
        ("CSV, quoted", MILLION, 1, {"line": '"{}Z","{}"\n'}),
        ("NDJSON", MILLION, 1, {"line": json_line, "header": ""}),
    ]
    forest = forest_rate()
    print("| File | Rows | Seconds | Rows a second | Times krcf | Peak memory |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, repeats, form in cases:
            path = write_series(Path(folder, "series"), rows, **form)
            seconds, megabytes = min(run("score", path, "--quiet") for _ in range(repeats))
            rate = rows / seconds
            figures = f"{seconds:.2f} | {rate:,.0f} | {rate / forest:.1f} | {megabytes:.0f} MB"
            print(f"| {name} | {rows:,} | {figures} |")
    help_seconds = best_seconds(lambda: run("--help"))
    print(f"\nkrcf: {forest:,.0f} rows a second. `bitspike --help`: {help_seconds:.2f} s.")


if __name__ == "__main__":
    main()
