"""Canonical items, item events and the store registry."""
