"""The subcommands of `bugs`. Each module has a `command`, and imports what is slow only when that runs."""
