"""Fills the table of judgments, from a prompt, a recorded column or a Python function."""
