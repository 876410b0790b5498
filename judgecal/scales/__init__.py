"""The kinds of label, each with its own behaviour."""
