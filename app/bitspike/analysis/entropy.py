"""How diverse a field is, counting the labels that have not been seen yet."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bitspike.analysis.field_values import Tally, Values, values_of
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike_core.entropy import LEAST_REPEATS, entropy_posterior
from bitspike_core.entropy_moments import Partition
from bitspike_core.kt import kt_mass

if TYPE_CHECKING:
    from bitspike.model.stream import Stream

_GREATEST_CONCENTRATION = 1e12


def _check_prior(discount: float | None, concentration: float | None, credibility: float) -> None:
    if discount is not None and not 0 <= discount < 1:
        raise InvalidInput(f"discount must be at least 0 and less than 1, not {discount}")
    least = -discount if discount else 0
    if concentration is not None and not least < concentration <= _GREATEST_CONCENTRATION:
        limits = f"above {least} and at most {_GREATEST_CONCENTRATION:g}"
        raise InvalidInput(f"concentration must be {limits}, not {concentration}")
    if not 0 < credibility <= 0.999999:
        raise InvalidInput(f"credibility must be above 0 and at most 0.999999, not {credibility}")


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
) -> dict[str, Any]:
    """Each distinct number counts as a label."""
    _check_prior(discount, concentration, credibility)
    if not isinstance(values, Tally):
        values = Tally([], np.unique(values, return_counts=True)[1].astype(float))
    most_bits = math.inf
    if values.listed and discount is None and concentration is None:
        discount, concentration = -kt_mass(0.0, 1.0), kt_mass(0.0, float(values.listed))
        most_bits = math.log2(values.listed)
    partition = _partition_of(values)
    posterior = entropy_posterior(partition, discount, concentration, credibility)
    notes = []
    if posterior is None:
        notes.append(
            f"Too few labels repeat for a finite estimate: at least {LEAST_REPEATS} rows must"
            " repeat an earlier label, unless a concentration is given."
        )
    if values.forgotten_labels:
        notes.append(
            f"Approximate: {values.forgotten_labels:,} rare labels were forgotten to bound memory,"
            " and one that came back counted as new, so the entropy may be overstated."
        )
    return {
        "n": int(partition.n),
        "labels": int(partition.size),
        "plugin_bits": partition.plugin_entropy() / math.log(2),
        "posterior_mean_bits": posterior and posterior.mean_bits,
        "posterior_sd_bits": posterior and posterior.sd_bits,
        "interval_bits": posterior and [min(end, most_bits) for end in posterior.interval_bits],
        "credibility": credibility,
        "p_new_label": posterior and posterior.new_label,
        "simpson_index": posterior and posterior.simpson,
        "discount": posterior.discount if posterior else discount,
        "concentration": posterior and posterior.concentration,
        "approximate": values.forgotten_labels > 0,
        "note": " ".join(notes) or None,
    }


def estimate_entropy(counts: Iterable[int] | Mapping[Any, int], **options: Any) -> dict[str, Any]:
    """The entropy behind these counts of labels. The options are those of `Stream.entropy`.

    >>> round(estimate_entropy([1, 2, 2, 4])["posterior_mean_bits"], 2)
    3.24
    """
    rule = "counts are whole numbers from 0 to 2^53, one for each label"
    try:
        numbers = np.fromiter(counts.values() if isinstance(counts, Mapping) else counts, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(rule) from error
    if not ((numbers >= 0) & (numbers <= 2**53) & (numbers == np.floor(numbers))).all():
        raise InvalidInput(rule)
    return entropy_of(Tally([], numbers[numbers > 0]), **options)


def stream_entropy(
    stream: "Stream", retained: Callable[[], Batch], field: str | None, **options: Any
) -> dict[str, Any]:
    chosen = stream.field(field)
    return {"field": chosen.name} | entropy_of(values_of(chosen, retained), **options)
