"""The `liveness` command: one small module a subcommand."""
