"""Internal: errors, files and terminal output that every layer uses."""
