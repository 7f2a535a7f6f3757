"""The harness's short version. `make faults` is the long one, and also times the recoveries."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.run import Run

FAULTS = {
    "embedded": ["kill-after-accept", "kill-before-apply", "full-disk", "event-raises-storing", "terminate"],
    "servers": ["kill-taken", "kill-after-message", "restart-postgres", "freeze-before-apply", "kill-redis"],
}


@pytest.mark.usefixtures("postgres", "redis_url")  # They skip the test where the servers are not installed.
def test_nothing_is_lost_doubled_or_hidden_when_things_break(tmp_path):
    # Side by side, because most of a run is spent waiting.
    with ThreadPoolExecutor() as threads:
        runs = {setup: threads.submit(Run(tmp_path / setup, setup, seed=1).go, FAULTS[setup]) for setup in FAULTS}
    for setup, run in runs.items():
        assert {name: wrong for name, wrong in run.result().items() if wrong} == {}, setup
