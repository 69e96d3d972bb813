"""Quantiles of a series' next values, from its retained rows and its calendar."""
