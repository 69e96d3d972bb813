"""Tests of independence, forests and Bayesian networks."""
