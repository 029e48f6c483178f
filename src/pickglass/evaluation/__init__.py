"""Measuring an exported model through the runtime, and judging whether it may be promoted."""
