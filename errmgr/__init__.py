"""Error management for data integrations."""


def __getattr__(name: str) -> object:
    # `celery -A errmgr` looks for `app` here. Importing it up front would load Celery for everyone.
    if name == "app":
        from importlib import import_module

        return import_module("errmgr.tasks.app").app
    raise AttributeError(name)
