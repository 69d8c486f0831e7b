"""Internal: textual IR and its weights file."""
