"""The example flow that `errmgr serve --demo` runs."""

from errmgr.demo.runner import start_demo

__all__ = ["start_demo"]
