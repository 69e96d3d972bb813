"""Wallace and Freeman's message for the probabilities of several cells, under a flat prior."""

import math

import numpy as np
from scipy.special import gammaln

from bitspike_core.arrays import Floats
from bitspike_core.description.family import Message
from bitspike_core.description.methods import log_lattice_constant


def multinomial_message(counts: Floats) -> Message:
    n, free = float(counts.sum()), len(counts) - 1
    if not free:
        return Message(0.0, 0.0, np.ones(1), np.ones(1), np.ones(1))
    estimate = (counts + 0.5) / (n + len(counts) / 2)
    log_fisher = free * math.log(n) - float(np.log(estimate).sum())
    model_length = (log_fisher + free * log_lattice_constant(free)) / 2 - math.lgamma(len(counts))
    data_length = free / 2 - float((counts * np.log(estimate)).sum())
    # The closed form assumes well-filled cells. No two-part message beats the one-part code.
    one_part = math.lgamma(n + len(counts)) - math.lgamma(len(counts)) - gammaln(counts + 1).sum()
    model_length = max(model_length, float(one_part) - data_length, 0.0)
    reach = np.sqrt(3 * estimate * (1 - estimate) / n)
    low, high = np.maximum(estimate - reach, 0), np.minimum(estimate + reach, 1)
    return Message(model_length, data_length, estimate, low, high)
