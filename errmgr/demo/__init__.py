"""The example flow that `errmgr serve --demo` runs."""
