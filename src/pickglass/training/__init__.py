"""Fitting one model, and searching for the best settings."""
