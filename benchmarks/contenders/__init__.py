"""The systems that `benchmarks.compare` measures. Each module's docstring says how its system is set up."""
