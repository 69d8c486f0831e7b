"""Internal: the nn dialect. `planish.extend` is the public way in."""
