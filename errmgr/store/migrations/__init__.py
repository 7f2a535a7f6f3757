"""Alembic revisions. Each file name starts with its revision number."""
