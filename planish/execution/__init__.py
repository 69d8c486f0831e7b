"""Internal: runs a model, on the interpreter or on a runtime."""
