"""When to tell people, and in what words."""
