"""Queries for canonical items, batches, origins and stores."""
