"""How diverse a field is, counting the labels that have not been seen yet."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from bitspike.analysis.field_values import Tally, Values, values_of
from bitspike.display.results import Report
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike_core.entropy import priors
from bitspike_core.entropy.moments import Laws, Partition
from bitspike_core.entropy.posterior import LEAST_REPEATS, Estimate, Posterior

if TYPE_CHECKING:
    from bitspike.display.figures import Picture
    from bitspike.model.stream import Stream

PRIORS = ("pitman-yor", "dirichlet", "uniform", "power-law")
USUAL_ORDERS = (2.0,)
_GREATEST_CONCENTRATION = 1e12
_GREATEST_ALPHABET = 10**15
_MOST_ORDERS, _LEAST_ORDER, _GREATEST_ORDER = 16, 0.01, 10
_ROUNDING_BITS = 1e-5
_LARGE_UNSEEN_SHARE = 0.5
_POSTERIOR_MEMBERS = (
    "posterior_mean_bits",
    "posterior_sd_bits",
    "interval_bits",
    "p_new_label",
    "simpson_index",
    "unseen_labels",
    "unseen_labels_interval",
    "renyi",
    "priors",
    "discount",
    "concentration",
)


class Entropy(Report):
    def _shown(self) -> dict[str, list[Any]]:
        return {name: [own] for name, own in self.items() if own is not None}

    def plot(self) -> "Picture":
        """The entropies with their intervals, below the entropy as seen."""
        from bitspike.display.charts import dots_figure

        rows = [("as seen", self["plugin_bits"], None)]
        rows.append(("Shannon", self["posterior_mean_bits"], self["interval_bits"]))
        for own in self["renyi"] or ():
            rows.append((f"Rényi, order {own['order']:g}", own["bits"], own["interval_bits"]))
        names, values, intervals = zip(*rows, strict=True)
        return dots_figure(names, values, "entropy, bits", intervals)


def _check_options(
    discount: float | None, concentration: float | None, credibility: float, orders: Sequence[float]
) -> None:
    if discount is not None and not 0 <= discount < 1:
        raise InvalidInput(f"discount must be at least 0 and less than 1, not {discount}")
    least = -discount if discount else 0
    if concentration is not None and not least < concentration <= _GREATEST_CONCENTRATION:
        limits = f"above {least} and at most {_GREATEST_CONCENTRATION:g}"
        raise InvalidInput(f"concentration must be {limits}, not {concentration}")
    if not 0 < credibility <= 0.999999:
        raise InvalidInput(f"credibility must be above 0 and at most 0.999999, not {credibility}")
    if len(orders) > _MOST_ORDERS or not all(_LEAST_ORDER <= q <= _GREATEST_ORDER for q in orders):
        limits = f"{_MOST_ORDERS} orders, each from {_LEAST_ORDER} to {_GREATEST_ORDER}"
        raise InvalidInput(f"give at most {limits}; unseen_labels stands for order 0")


def _chosen_priors(prior: str | None, is_pitman_yor: bool, size: int | None) -> Sequence[str]:
    if prior is not None and prior not in PRIORS:
        raise InvalidInput(f"prior must be one of {', '.join(PRIORS)}, not {prior!r:.60}")
    if is_pitman_yor and prior not in (None, "pitman-yor"):
        raise InvalidInput(f"the {prior} prior takes no discount or concentration")
    if prior or is_pitman_yor:
        return [prior or "pitman-yor"]
    return PRIORS[1:] if size else PRIORS


def _partition_of(tally: Tally) -> Partition:
    counts, labels = np.unique(tally.counts, return_counts=True)
    if tally.forgotten_labels:
        # Only the totals of forgotten labels are known, so their rows are spread evenly.
        each, left_over = divmod(tally.forgotten_rows, tally.forgotten_labels)
        counts = np.append(counts, [each, each + 1])
        labels = np.append(labels, [tally.forgotten_labels - left_over, left_over])
    return Partition(counts, labels.astype(float))


def entropy_of(
    values: Values,
    discount: float | None = None,
    concentration: float | None = None,
    credibility: float = 0.95,
    orders: Sequence[float] = USUAL_ORDERS,
    alphabet_size: int | None = None,
    prior: str | None = None,
) -> Entropy:
    """Each distinct number counts as a label."""
    orders = np.atleast_1d(orders).tolist()
    _check_options(discount, concentration, credibility, orders)
    if not isinstance(values, Tally):
        distinct, counts = np.unique(values, return_counts=True)
        flags = ["0", "1"] if np.array_equal(distinct, [0, 1]) else []
        values = Tally(flags, counts.astype(float))
    partition, size = _partition_of(values), alphabet_size or values.alphabet_size
    names = _chosen_priors(prior, (discount, concentration) != (None, None), size)
    if alphabet_size is not None:
        if alphabet_size % 1 or not max(partition.size, 1) <= alphabet_size <= _GREATEST_ALPHABET:
            limits = f"from the {partition.size:,.0f} labels seen to 10^15"
            raise InvalidInput(
                f"alphabet_size must be a whole number {limits}, not {alphabet_size}"
            )
        if "pitman-yor" in names:
            raise InvalidInput("a Pitman-Yor prior has endless labels, so takes no alphabet_size")
    size = None if "pitman-yor" in names else size
    makers: dict[str, Callable[[], Laws]] = {
        "pitman-yor": lambda: priors.pitman_yor(partition, discount, concentration),
        "dirichlet": lambda: priors.dirichlet(partition, size),
        "uniform": lambda: priors.uniform(partition, size),
        "power-law": lambda: priors.power_law(partition, size),
    }
    found = Entropy(n=int(partition.n), labels=int(partition.size))
    found["plugin_bits"] = partition.plugin_entropy() / math.log(2)
    found |= dict.fromkeys(_POSTERIOR_MEMBERS) | {"discount": discount, "credibility": credibility}
    has_repeats = partition.n - partition.size >= LEAST_REPEATS
    if has_repeats or concentration is not None or (size and names[0] != "power-law"):
        laws = {name: makers[name]() for name in (names if has_repeats else names[:2])}
        if all(np.isinf(own.log_weights).all() for own in laws.values()):
            raise InvalidInput(f"the {names[0]} prior cannot give these counts")
        found |= _figures(Posterior(partition, laws, credibility), orders, size)
        found |= _parameters(partition, laws[names[0]], discount, concentration)
    found["alphabet_size"] = size and int(size)
    found["approximate"] = values.forgotten_labels > 0
    found["note"] = " ".join(_notes(found, values.forgotten_labels)) or None
    return found


def _figures(posterior: Posterior, orders: Sequence[float], size: int | None) -> dict[str, Any]:
    most_bits = math.log2(size) if size else math.inf

    def capped(bits: float) -> float:
        return most_bits if bits > most_bits - _ROUNDING_BITS else bits

    def written(estimate: Estimate) -> list[float | None]:
        """The low end stays short of the greatest entropy, so that rounding cannot exclude it."""
        low = min(estimate.low, max(most_bits - 2 * _ROUNDING_BITS, 0))
        return [None if math.isinf(own) else capped(own) for own in estimate._replace(low=low)]

    renyi = [(float(order), written(posterior.entropy_bits(order))) for order in orders]
    unseen = posterior.unseen_labels()
    return {
        "posterior_mean_bits": capped(posterior.mean_bits),
        "posterior_sd_bits": posterior.sd_bits,
        "interval_bits": written(posterior.entropy_bits())[1:],
        "p_new_label": posterior.new_label,
        "simpson_index": posterior.simpson,
        "unseen_labels": unseen and float(round(unseen.middle)),
        "unseen_labels_interval": unseen and [float(round(own)) for own in unseen[1:]],
        "renyi": [{"order": q, "bits": bits, "interval_bits": ends} for q, (bits, *ends) in renyi],
        "priors": posterior.prior_weights,
    }


def _parameters(
    partition: Partition, laws: Laws, discount: float | None, concentration: float | None
) -> dict[str, float | None]:
    """Of the first prior. A concentration's plain mean can be infinite."""
    if laws.cutoff.any():
        return {}
    weights = softmax(laws.log_weights)
    if concentration is None:
        totals = np.maximum(laws.unseen - partition.size * laws.discount, 1e-300)
        concentration = math.exp(weights @ np.log(totals))
    mean = float(weights @ laws.discount)
    return {"discount": mean if discount is None else discount, "concentration": concentration}


def _notes(found: Entropy, forgotten_labels: int) -> Iterable[str]:
    if found["p_new_label"] is None:
        yield (
            f"Too few labels repeat for a finite estimate: at least {LEAST_REPEATS} rows must"
            " repeat an earlier label, unless a concentration or an alphabet size is given."
        )
    elif found["p_new_label"] > _LARGE_UNSEEN_SHARE:
        yield (
            "Most of the source's weight is on labels not seen yet, so these figures rest on the"
            " priors' tails, and the intervals may be too narrow."
        )
    if forgotten_labels:
        yield (
            f"Approximate: {forgotten_labels:,} rare labels were forgotten to bound memory,"
            " and one that came back counted as new, so the entropy may be overstated."
        )


def estimate_entropy(counts: Iterable[int] | Mapping[Any, int], **options: Any) -> Entropy:
    """The entropy behind these counts of labels. The options are those of `Stream.entropy`.

    It raises `InvalidInput` for a count that is not a whole number, or an option out of range.

    >>> found = estimate_entropy([12, 8], alphabet_size=2)
    >>> round(found["plugin_bits"], 2), round(found["posterior_mean_bits"], 2)
    (0.97, 0.99)
    """
    rule = "counts are whole numbers from 0 to 2^53, one for each label"
    named = dict(counts.items()) if hasattr(counts, "items") else None
    try:
        numbers = np.fromiter(counts if named is None else named.values(), float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(rule) from error
    if not ((numbers >= 0) & (numbers <= 2**53) & (numbers == np.floor(numbers))).all():
        raise InvalidInput(rule)
    return entropy_of(Tally(list(map(str, named or ())), numbers[numbers > 0]), **options)


def stream_entropy(
    stream: "Stream", retained: Callable[[], Batch], field: str | None, **options: Any
) -> Entropy:
    chosen = stream.field(field)
    return Entropy(field=chosen.name, **entropy_of(values_of(chosen, retained), **options))
