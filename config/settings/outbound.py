"""Which addresses Countersign may call."""
