"""The subcommands of `planish`."""
