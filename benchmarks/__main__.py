"""Every benchmark, one after another: python -m benchmarks DATA_FOLDER"""

import subprocess
import sys

SPEED = ["features", "cli", "http", "fleet", "latency", "scale", "history", "dashboard"]
WITH_PEERS = ["networks", "proximity", "entropy", "describe"]
ACCURACY = [
    "accuracy",
    "false_alerts",
    "machines",
    "code_lengths",
    "independence",
    "table_verdicts",
    "information",
    "broken_relations",
    "forecasts",
    "limits",
    "changes",
    "pages",
]

if len(sys.argv) != 2:
    sys.exit(__doc__)
for name in SPEED + WITH_PEERS + ACCURACY:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", sys.argv[1]], check=True)
