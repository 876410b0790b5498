"""Label files, read into items and labels."""
