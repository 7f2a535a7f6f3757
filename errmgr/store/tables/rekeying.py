"""Re-keying jobs."""
