"""python -m tests.faults --setup embedded|servers --faults N --seed S"""

import shutil
import signal
import statistics
import sys
import tempfile

import click

from tests.faults.kinds import kinds
from tests.faults.run import RECOVERY_SECONDS, Run, plan


@click.command()
@click.option("--setup", type=click.Choice(["embedded", "servers"]), required=True)
@click.option("--faults", type=click.IntRange(1), default=100, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--only", type=click.Choice(list(kinds(True))), multiple=True, help="Inject only these kinds, in turn.")
def main(setup, faults, seed, only):
    """Break errmgr while it works, and compare what it stored with the naive model."""
    if absent := set(only) - set(kinds(setup == "servers")):
        raise click.UsageError(f"{', '.join(absent)} needs --setup servers")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the processes that it started end too.
    folder = tempfile.mkdtemp(prefix="errmgr-faults-")
    click.echo(f"Logs and data are in {folder}, and stay there if the run fails.")
    run = Run(folder, setup, seed, click.echo)
    findings = run.go((only * faults)[:faults] or plan(setup, faults, seed))
    findings[f"recoveries over {RECOVERY_SECONDS} s"] = run.slow_recoveries()

    traffic, times = run.traffic, [seconds for found in run.recoveries.values() for seconds in found]
    by_http, by_redis = (len(history.facts) for history in traffic.histories)
    click.echo(f"\n{setup}, seed {seed}: {faults} faults of {len(run.recoveries)} kinds")
    click.echo(f"events: {by_http:,} over HTTP, {by_redis:,} through Redis")
    click.echo(f"retries: {len(traffic.retried_keys):,}, in {len(traffic.receiver.calls):,} deliveries")
    click.echo(f"failed requests, all repeated: {dict(traffic.failed_sends)}")
    click.echo(f"recovery: median {statistics.median(times):.1f} s, longest {max(times):.1f} s")
    for name, wrong in findings.items():
        click.echo(f"{name}: {len(wrong)} {wrong[:5] or ''}".strip())
    if any(findings.values()):
        sys.exit(1)
    shutil.rmtree(folder)


main()
