"""Compiled scanners that read the samples of a metric protocol's body into one array."""
