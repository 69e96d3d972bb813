"""A stream's model: fields, relations and incidents, with no server."""
