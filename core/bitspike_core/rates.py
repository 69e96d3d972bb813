"""A counter's increases, per second where rows have times and per row where they have none."""

import math

from bitspike_core.arrays import Floats
from bitspike_core.compiled import kernel

LAST_VALUE, LAST_TIME, LAST_INTERVAL = range(3)


@kernel
def counter_rates(counter: Floats, values: Floats, times: Floats, rates: Floats) -> None:
    """`counter` starts as (NaN, NaN, 1). The first value, and one after a reset, have no rate."""
    for row in range(len(values)):
        rates[row] = math.nan
        if math.isnan(values[row]):
            continue
        time = times[row] if len(times) else math.nan
        # A repeated or backward time says nothing of the interval, so the last one stands.
        if time > counter[LAST_TIME]:
            counter[LAST_INTERVAL] = time - counter[LAST_TIME]
        if values[row] >= counter[LAST_VALUE]:
            increase = values[row] - counter[LAST_VALUE]
            rates[row] = min(increase / counter[LAST_INTERVAL], 1e308)
        counter[LAST_VALUE], counter[LAST_TIME] = values[row], time
