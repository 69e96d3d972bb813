"""Durable state: one contract, kept by SQLite and by Redis."""
