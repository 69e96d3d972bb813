"""Copying and weighing the states that models save."""

import sys
from typing import Any

import numpy as np

_NESTED = (np.ndarray, dict, list, tuple)


def copy_state(state: Any) -> Any:
    if isinstance(state, np.ndarray):
        # numpy copies records member by member, which is many times slower.
        return state.view(np.uint8).copy().view(state.dtype) if state.dtype.names else state.copy()
    if isinstance(state, dict):
        return {key: copy_state(member) for key, member in state.items()}
    if isinstance(state, list | tuple):
        return [copy_state(member) if isinstance(member, _NESTED) else member for member in state]
    return state


def state_bytes(state: Any) -> int:
    if isinstance(state, np.ndarray):
        return state.nbytes + 128
    if isinstance(state, dict):
        return sys.getsizeof(state) + sum(map(state_bytes, state.values()))
    if isinstance(state, list | tuple):
        return sys.getsizeof(state) + sum(map(state_bytes, state))
    return sys.getsizeof(state)
