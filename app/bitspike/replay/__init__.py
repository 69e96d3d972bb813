"""Replaying history, from a Prometheus or a file: to teach a server, or to count its pages."""
