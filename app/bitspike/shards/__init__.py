"""What is stored of each shard's streams, and a worker's copy of it."""
