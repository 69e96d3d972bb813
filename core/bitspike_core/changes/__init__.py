"""Change points: the splits that shorten the code of a whole series."""
