"""Notification settings, the queries that find news, and the outbox."""
