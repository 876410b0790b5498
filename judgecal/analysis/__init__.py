"""Measurements of a table of judgments, and the gate on them."""
