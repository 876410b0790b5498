"""Gathers labels from people: on a page, or in a sheet."""
