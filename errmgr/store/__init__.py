"""Tables and queries. The only layer that knows SQL."""
