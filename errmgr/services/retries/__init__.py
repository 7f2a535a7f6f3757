"""Sends failed records again, and follows what comes of it."""
