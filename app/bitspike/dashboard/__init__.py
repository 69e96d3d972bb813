"""The dashboard's files, and generated streams to look at."""
