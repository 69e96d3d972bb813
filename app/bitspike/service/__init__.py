"""Named streams over a store: caching, committing and reading."""
