"""Commands that read and write files."""

import gc
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from errmgr.cli.common import ACTOR, open_context
from errmgr.domain.problems import InvalidInput

if TYPE_CHECKING:
    from errmgr.domain.files.reading import Reading
    from errmgr.services.importing import BadLine, Imported


@contextmanager
def _naming_options(**renamed: str) -> Iterator[None]:
    """A refusal names the field as the API spells it. Here it is an option."""
    try:
        yield
    except InvalidInput as problem:
        option = "--" + renamed.get(problem.field, re.sub("(?=[A-Z])", "-", problem.field).lower())
        if any(option in parameter.opts for parameter in click.get_current_context().command.params):
            raise InvalidInput(option, problem.problem) from None
        raise


def _collect_seldom() -> None:
    # A batch makes many objects and no cycles, so frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--flow", help="The flow of every row, in place of the file's own.")
@click.option("--step", help="The step of every row, in place of the file's own.")
@click.option("--run", help="Import the file as this run. Rows that other runs have are then not repeats.")
@click.option("--complete", is_flag=True, help="Mark the run complete, which clears the step's older errors.")
@click.option(
    "--timezone", metavar="ZONE", help="The zone of times that have none, such as Europe/Oslo.  [default: UTC]"
)
@click.option("--date-order", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2027.")
@click.option("--message-column", metavar="NAME", help="The column that holds the error, if its name does not tell.")
@click.option("--time-column", metavar="NAME", help="The column that says when each error occurred.")
@click.option("--sheet", metavar="NAME", help="The sheet to read, if several hold errors.")
@click.option("--encoding", metavar="NAME", help="Such as cp1252.  [default: detected]")
def import_(file: IO[bytes], **options: Any) -> None:
    """Read errors from a CSV, TSV, xlsx, JSON or NDJSON file, or with - from standard input.

    It ends when they are applied, and needs no server. Bad rows are listed with their lines, the others are kept,
    and the exit status is then 1.
    """
    from errmgr.domain.files.rows import Options
    from errmgr.services import importing

    ctx = open_context()
    _collect_seldom()
    with _seekable(file) as source:
        with _naming_options():
            reading = importing.open_file(ctx, source, Path(str(file.name)).name, Options(**options))
        click.echo(_described(reading), err=True)
        drawn = sys.stderr.isatty()
        bar: Any = click.progressbar(length=reading.rows, show_pos=True, file=sys.stderr, hidden=not drawn)

        def progress(rows: int, bad: Sequence["BadLine"]) -> None:
            for row in bad:
                click.echo(("\r\x1b[K" if drawn else "") + f"line {row.line}: {row.reason}", err=True)
            bar.update(rows)
            # Finished queries hold their parameters in cycles. Between batches there is little else to look through.
            gc.collect()

        with bar:
            result = importing.import_file(ctx, reading, ACTOR, progress)
    click.echo(_summary(result))
    if result.not_complete:
        raise click.ClickException(f"The run was not marked complete: {result.not_complete}.")
    if result.bad:
        sys.exit(1)


@contextmanager
def _seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    if file.seekable():
        yield file
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield copy


def _described(reading: "Reading") -> str:
    source = reading.source
    text = ", ".join(
        filter(None, (source.format, source.encoding, reading.date_order and f"{reading.date_order} dates"))
    )
    if reading.layout:
        names, fields = reading.layout.names, reading.layout.fields
        text += f". Message: {names[fields['message']]!r}" if "message" in fields else ""
        text += f". Time: {names[fields['occurredAt']]!r}" if "occurredAt" in fields else ". Time: now"
    return f"{text}."


def _summary(result: "Imported") -> str:
    def counted(number: int, noun: str) -> str:
        return f"{number:,} {noun}{'' if number == 1 else 's'}"

    added = f"{result.added:,} added" + (f" ({result.resolved:,} as resolved)" if result.resolved else "")
    text = f"Read {counted(result.rows, 'row')}: {added}, {counted(result.repeats, 'repeat')}, {result.bad:,} bad."
    if result.cleared is not None:
        text += f" The run is complete, which cleared {counted(result.cleared, 'older error')}."
    return text


@click.command()
@click.option("--flow", required=True, help="The flow to report on.")
@click.option("--step", help="Only this step.")
@click.option("--run", "runId", metavar="RUN", help="Only this run.")
@click.option("--trace-key", "traceKey", metavar="KEY", help="Only this record and its children.")
@click.option("--type", metavar="TYPE", help="Only events of this type: error, success, exported or ignored.")
@click.option("--from", metavar="TIME", help="Occurred at or after this ISO 8601 time. No zone means UTC.")
@click.option("--to", metavar="TIME", help="Occurred before this time.")
@click.option("--bom/--no-bom", help="Start with the byte order mark that Excel needs.  [default: no-bom]")
def report(bom: bool, **wanted: str | None) -> None:
    """Write the flow event CSV to standard output."""
    from errmgr.services import downloads

    with _naming_options():
        chosen = downloads.parse_report_filter({name: value for name, value in wanted.items() if value is not None})
    ctx = open_context()
    known = downloads.steps_by_flow(ctx)
    if chosen.flow not in known:
        raise InvalidInput("--flow", f"there is no flow named {chosen.flow!r}")
    if chosen.step and chosen.step not in known[chosen.flow]:
        raise InvalidInput("--step", f"the flow has no step named {chosen.step!r}")
    _collect_seldom()
    try:
        sys.stdout.buffer.writelines(downloads.report_csv(ctx, chosen, bom=bom))
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        sys.stdout = None
        sys.exit(1)
