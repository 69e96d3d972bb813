"""Metric protocols, decoded to batches."""
