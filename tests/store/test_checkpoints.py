from contextlib import closing

from sqlalchemy import select

from errmgr.config import Config
from errmgr.services.context import Context
from errmgr.store import checkpoints
from errmgr.store.tables import marks
from tests.support.api import Api, error


def test_idle_log_gives_its_space_back_but_waits_for_no_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "QUIET_SECONDS", -1)
    (tmp_path / "elsewhere").touch()
    (tmp_path / "errmgr.db").symlink_to(tmp_path / "elsewhere")
    api, log = Api(Context.open(Config(tmp_path))), tmp_path / "elsewhere-wal"
    with closing(api.ctx.database) as database:
        with database.read() as reader:
            reader.execute(select(marks)).all()
            api.send(error(1, message="x " * 1_000_000))
            checkpoints.empty_idle_log(database)
            assert log.stat().st_size > 1_000_000
        checkpoints.empty_idle_log(database)
        assert (log.stat().st_size, api.open_keys()) == (0, ["1"])
