"""Tables as people save them, decoded to batches."""
