"""Relative density on metric spaces."""
