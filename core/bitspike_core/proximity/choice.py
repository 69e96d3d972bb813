"""Which estimator of ratios suits a sample."""

import numpy as np

from bitspike_core.proximity.estimate import KernelEstimate, probes
from bitspike_core.proximity.local_gaussian import LocalGaussian, can_fit
from bitspike_core.proximity.metrics import euclidean, manhattan
from bitspike_core.proximity.ratios import Estimator, KernelSums

_LEAST_POINTS = 30


def ratio_estimator(estimate: KernelEstimate, is_fitted: bool) -> Estimator:
    """A bandwidth that the user set gets the plain sums, as do points with no smooth density."""
    sample = estimate.sample
    if not is_fitted or len(sample) < _LEAST_POINTS or _is_discrete(estimate):
        return KernelSums(estimate, extrapolates=False)
    # Balls of any norm give the same ratios in the limit.
    has_coordinates = estimate.metric in (euclidean, manhattan)
    if has_coordinates and estimate.kernel == "gaussian" and can_fit(sample):
        return LocalGaussian(sample, estimate.bandwidth).widened(probes(len(sample), 96))
    return KernelSums(estimate, extrapolates=True)


def _is_discrete(estimate: KernelEstimate) -> bool:
    """Whether a point's nearest neighbours lie at only a few distances."""
    distances = estimate.metric(estimate.sample[probes(len(estimate.sample), 8)], estimate.sample)
    nearest = np.sort(np.partition(distances, _LEAST_POINTS - 1)[:, :_LEAST_POINTS])
    return bool((np.diff(nearest) > 1e-9 * nearest[:, -1:]).sum(axis=1).mean() < 3)
