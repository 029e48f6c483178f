"""A factory's bundle: making it, installing it, and learning from what its operators reviewed."""
