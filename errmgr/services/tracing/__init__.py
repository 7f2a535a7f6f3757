"""Follows a record back to where it came from."""
