"""Results as data frames, pictures and notebook tables."""
