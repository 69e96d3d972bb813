"""Domains and values on a grid of eighths, so that values often fall exactly on cuts and bounds."""

from dataclasses import replace

from hypothesis import strategies as st

from bitspike_core.universal.domain import Domain


def eighths(low, high):
    return st.integers(int(low * 8), int(high * 8)).map(lambda number: number / 8)


def legal_values(domain):
    low, high = max(domain.least, -40), min(domain.greatest, 40)
    grid = st.integers(int(low), int(high)).map(float) if domain.integer else eighths(low, high)
    return grid | st.sampled_from(domain.atoms) if domain.atoms else grid


@st.composite
def domains(draw):
    kind = draw(st.sampled_from(["real", "integer", "dyadic"]))
    low = draw(st.integers(-12, 6))
    high = low + draw(st.integers(1, 16))
    if kind == "dyadic":
        domain = Domain(dyadic=True, minimum=low, maximum=high)
    else:
        domain = Domain(
            integer=kind == "integer",
            center=draw(eighths(-6, 6)),
            scale=draw(eighths(0.125, 6)),
            minimum=draw(st.sampled_from([None, low])),
            maximum=draw(st.sampled_from([None, high])),
        )
    if kind == "integer":
        return domain
    return replace(domain, atoms=draw(st.lists(legal_values(domain), max_size=2, unique=True)))


@st.composite
def samples(draw, min_size=1, max_size=25):
    domain = draw(domains())
    return domain, draw(st.lists(legal_values(domain), min_size=min_size, max_size=max_size))
