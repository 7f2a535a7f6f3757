import subprocess
import sys

import pytest

from errmgr.store import exports
from tests.support.api import error


def test_import_and_report_need_no_server(make_product):
    product = make_product()
    (product.folder / "night.csv").write_text("id,occurredAt,error\n007,01/02/2026,Bad price\n2,soon,Late\n")
    command = "import", "night.csv", "--flow", "shop", "--step", "import"

    unclear = product.run(*command, check=False)
    assert (unclear.returncode, "--date-order: line 2 has '01/02/2026'" in unclear.stderr) == (1, True)
    done = product.run(*command, "--date-order", "day-first", check=False)
    assert (done.returncode, done.stdout) == (1, "Read 2 rows: 1 added, 0 repeats, 1 bad.\n")
    assert "line 3: occurredAt: 'soon'" in done.stderr

    report = product.run("report", "--flow", "shop", "--run", "").stdout
    assert report.startswith("traceKey,")
    assert product.run("report", "--flow", "shop", "--bom").stdout == "\ufeff" + report
    assert report.splitlines()[1].startswith("007,2026-02-01T23:59:59.999999Z,error,")
    piped = subprocess.run(
        [sys.executable, "-m", "errmgr", "import", "-"], input=report, env=product.env, capture_output=True, text=True
    )
    assert (piped.returncode, piped.stdout) == (0, "Read 1 row: 0 added, 1 repeat, 0 bad.\n")
    assert "no flow named 'shpo'" in product.run("report", "--flow", "shpo", check=False).stderr


def test_a_download_that_fails_part_way_does_not_look_whole(api, monkeypatch):
    api.send(error(1))
    monkeypatch.setattr(exports, "read", lambda *_: 1 / 0)
    # The exception reaches the HTTP server, which then breaks the connection and sends no last chunk.
    with pytest.raises(ZeroDivisionError):
        api.request("GET", "/errors.csv").get_data()
