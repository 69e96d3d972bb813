"""One model for each type of field."""
