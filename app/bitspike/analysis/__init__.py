"""Questions asked of a whole table: relations, entropy and descriptions."""
