"""Celery's settings. To change one, name a module of your own in CELERY_CONFIG_MODULE, and import * from here."""

from errmgr.config import Config as _Config

_IN_PROCESS = "memory://localhost/"

broker_url = _Config.from_env().broker_url or _IN_PROCESS
broker_connection_retry_on_startup = True
broker_connection_max_retries = None
broker_transport_options = (
    {"polling_interval": 0.01}
    if broker_url == _IN_PROCESS
    else {
        "socket_connect_timeout": 5,
        # Messages that a killed worker held come back after this many seconds. A repeat changes nothing.
        "visibility_timeout": 5,
        "unacked_restore_interval": 1,
        "unacked_restore_throttle": 1,
        "unacked_mutex_expire": 3,
        # Under kombu's own names, that would also bring back the running tasks of other apps on this database.
        "unacked_key": "errmgr:unacked",
        "unacked_index_key": "errmgr:unacked_index",
        "unacked_mutex_key": "errmgr:unacked_mutex",
    }
)

accept_content = ["json"]
task_serializer = "json"
task_default_queue = "errmgr"
task_ignore_result = True
# Events that a producer published are only in the broker until a worker has stored them.
task_acks_late = True
task_reject_on_worker_lost = True

# One process applies whole batches. For more, start more workers.
worker_pool = "solo"
worker_consumer = "errmgr.tasks.consumer:Consumer"
worker_prefetch_multiplier = 1
worker_enable_remote_control = broker_url != _IN_PROCESS
