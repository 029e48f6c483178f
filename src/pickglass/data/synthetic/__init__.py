"""Synthetic cloth, an inspection camera's view of it, and defects to plant in any cloth, real or not."""
