"""Many streams at once: their rows as matrices, and their models in one array."""
