"""Bits per value on NAB's real series: python -m benchmarks.code_lengths DATA_FOLDER"""

import sys

import numpy as np

from benchmarks.corpora import cloud, nab
from bitspike import Stream


def bits_per_value(series):
    stream = Stream()
    low, _, high = stream.observe(series.values, series.times).band()
    outside = np.mean((series.values < low) | (series.values > high))
    field = stream.summary()["fields"]["value"]
    return stream.total_bits / field["n"], field["constant_expert_bits"] / field["n"], outside


def main(data):
    corpora = {
        "NAB, real": [one for one in nab(data) if "real" in one.domain],
        "Cloud": cloud(data),
    }
    print("| Series | Adaptive | Its constant expert | Saving | Outside the band |")
    print("|---|---|---|---|---|")
    for name, corpus in corpora.items():
        mixed, constant, outside = np.mean([bits_per_value(one) for one in corpus], axis=0)
        bits = f"{mixed:.2f} | {constant:.2f} | {constant - mixed:.2f}"
        print(f"| {name} ({len(corpus)}) | {bits} | {outside:.2%} |")


if __name__ == "__main__":
    main(sys.argv[1])
