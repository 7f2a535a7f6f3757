"""Notification rules and the outbox."""
