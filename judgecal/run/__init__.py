"""A run: asking, measuring and deciding, and the folder that keeps it."""
