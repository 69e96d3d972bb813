"""The `bitspike` command: one module for each subcommand."""
