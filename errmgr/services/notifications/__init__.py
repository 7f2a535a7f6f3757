"""Setting notifications up, finding news, and sending it."""
