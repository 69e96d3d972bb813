"""Whole streams out of a store and into one: exports, imports, and earlier formats."""
