"""Celery's settings, for `celery -A errmgr --config celeryconfig worker`. Add your own below the import."""

from errmgr.tasks.config import *  # noqa: F403
