"""Error management for data integrations."""
