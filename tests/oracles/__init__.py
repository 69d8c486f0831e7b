"""Second opinions: a judge that shares no code with Planish, and runners of other tools."""
