"""Suzuki's universal Bayesian measure, exactly as the paper defines it."""
