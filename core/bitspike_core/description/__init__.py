"""Two-part (minimum message length) descriptions of a sample."""
