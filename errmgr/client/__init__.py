"""Reports a pipeline's errors and successes to errmgr, and carries out its retries."""

from errmgr.client.attempts import Attempt, ChildAttempt
from errmgr.client.celery_tasks import CeleryWatch, watch_celery
from errmgr.client.client import Client
from errmgr.client.connection import ApiError
from errmgr.client.retries import Retry, RetryHandler
from errmgr.client.runs import Run
from errmgr.client.steps import Step
from errmgr.client.transactions import Transaction

__all__ = [
    "ApiError",
    "Attempt",
    "CeleryWatch",
    "ChildAttempt",
    "Client",
    "Retry",
    "RetryHandler",
    "Run",
    "Step",
    "Transaction",
    "watch_celery",
]
