"""The faults. Each returns when it is over: the process is dead or thawed, or the server is back."""

import signal
import time
from functools import partial

import redis

from tests.faults import launcher
from tests.support.servers import eventually

POISON = "poison"


def _kill(service):
    process = service.process
    service.signal(signal.SIGKILL)
    process.wait()


def kill_server(run):
    _kill(run.site.server)


def kill_worker(run):
    _kill(run.chance.choice(run.site.workers))


def kill_all(run):
    for service in (run.site.server, *run.site.workers):
        _kill(service)


def kill_at(point, run):
    run.site.spring(point, "SIGKILL")[1].wait()


def terminate_at(point, run):
    service, process = run.site.spring(point, "SIGTERM")
    run.expect(process.wait(60) == 0, f"{service.name} ended with {process.returncode} on SIGTERM")


def freeze_at(point, run):
    """Where there is another worker, the work has to go on while this one is still frozen."""
    service, _ = run.site.spring(point, "SIGSTOP")
    if service is run.site.server:
        time.sleep(run.chance.uniform(1, 7))
    else:
        run.time_recovery()
    service.signal(run.chance.choice([signal.SIGCONT, signal.SIGCONT, signal.SIGKILL]))


def stop_redis(run):
    service = run.site.redis
    service.paused = True
    service.signal(signal.SIGTERM)
    service.process.wait()
    run.traffic.call("POST", "/events", run.traffic.probe(), seconds=30, wait="true")
    time.sleep(run.chance.uniform(0, 4))
    service.paused = False


def kill_redis(run):
    _kill(run.site.redis)


def wipe_redis(run):
    with redis.Redis.from_url(run.site.broker_url) as client:
        client.flushall()
    run.traffic.publish_again()


def _expect_refusals(run):
    for _ in range(3):
        reply = run.traffic.request("POST", "/events", run.traffic.probe(), seconds=60)
        refused = reply.status_code == 503 and "Retry-After" in reply.headers
        run.expect(refused, f"the API replied {reply.status_code} while the store was down")
        time.sleep(run.chance.uniform(0.1, 1))


def restart_postgres(run):
    run.site.stop_postgres()
    _expect_refusals(run)
    run.site.start_postgres()


def fill_disk(run):
    with run.site.full_disk():
        _expect_refusals(run)


def send_poison(message, run):
    """Between two sound events, which must not suffer for it."""
    number = len(run.poisons)
    texts = f"Before poison {number}", message, f"After poison {number}"
    events = [{"flow": POISON, "step": "import", "message": text, "eventId": number} for text in texts]
    run.poisons.append(texts)
    run.traffic.call("POST", "/events", events)
    eventually(lambda: run.traffic.call("GET", "/rejects", flow=POISON)["total"] > number, 120)


def kinds(has_servers):
    """By name."""
    transactions = [name for name in launcher.TRANSACTIONS if has_servers or name != "message"]
    commits = [f"{side}-{name}" for name in transactions for side in ("before", "after")]
    holding = ["preparing", "before-apply", "before-retry", *(["taken", "before-message"] if has_servers else [])]
    found = {
        "kill-server": kill_server,
        **{f"kill-{point}": partial(kill_at, point) for point in commits},
        **{f"freeze-{point}": partial(freeze_at, point) for point in holding},
        "terminate": partial(terminate_at, "preparing"),
        "full-disk": fill_disk,
        "event-raises-preparing": partial(send_poison, launcher.RAISES_IN_PREPARING),
        "event-raises-storing": partial(send_poison, launcher.RAISES_IN_STORING),
        "event-kills": partial(send_poison, launcher.KILLS),
    }
    if has_servers:
        found |= {
            "kill-worker": kill_worker,
            "kill-all": kill_all,
            "kill-taken": partial(kill_at, "taken"),
            "stop-redis": stop_redis,
            "kill-redis": kill_redis,
            "wipe-redis": wipe_redis,
            "restart-postgres": restart_postgres,
        }
    return found
