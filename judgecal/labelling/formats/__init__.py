"""Edits the rows of a label file in each format, and leaves the rest of it as it is."""
