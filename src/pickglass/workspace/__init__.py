"""A workspace on disk: its layout, its making, and its state."""
