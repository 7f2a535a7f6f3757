import gc
import shutil
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy
from hypothesis import HealthCheck, settings

from errmgr.config import Config
from errmgr.services.context import Context
from tests.support.api import Api, Clock
from tests.support.product import Product
from tests.support.servers import missing, postgres_server, redis_server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """What has been imported stays, so the collector need not go through it time after time."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture(scope="session")
def postgres():
    try:
        import psycopg  # noqa: F401
    except ImportError:
        missing("The extra `postgres`")
    with postgres_server() as url:
        engine = sqlalchemy.create_engine(url.replace("://", "+psycopg://"), isolation_level="AUTOCOMMIT")
        with engine.connect() as conn:
            yield url, conn


@contextmanager
def new_database(postgres, template="template1"):
    url, conn = postgres
    name = f"test_{uuid.uuid4().hex}"
    conn.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
    yield url.removesuffix("postgres") + name
    conn.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url(postgres):
    """A new, empty database."""
    with new_database(postgres) as url:
        yield url


@pytest.fixture(scope="session")
def migrated_postgres(postgres, tmp_path_factory):
    """The name of a database to copy, which is quicker than to migrate."""
    with new_database(postgres) as url:
        Context.open(Config(tmp_path_factory.mktemp("migrated"), url)).database.close()
        yield url.rpartition("/")[2]


@pytest.fixture(scope="session")
def migrated_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated") / "data"
    Context.open(Config(folder)).database.close()
    return folder


@pytest.fixture
def redis_url():
    with redis_server() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Empty, unless the test has a `ctx`."""
    if request.param == "sqlite":
        yield None
        return
    template = request.getfixturevalue("migrated_postgres") if "ctx" in request.fixturenames else "template1"
    with new_database(request.getfixturevalue("postgres"), template) as url:
        yield url


@pytest.fixture
def ctx(tmp_path, database_url, migrated_folder):
    """A migrated store, once on each database, with a clock that the test moves."""
    if database_url is None:
        shutil.copytree(migrated_folder, tmp_path / "data")
    context = Context.open(Config(tmp_path / "data", database_url))
    context.clock = Clock()
    yield context
    context.stopping.set()
    context.database.close()


@pytest.fixture
def api(ctx):
    return Api(ctx)


@pytest.fixture
def make_product(tmp_path):
    made = []

    def make(**urls):
        made.append(Product(tmp_path / f"product{len(made)}", **urls))
        return made[-1]

    yield make
    for product in made:
        product.close()


@pytest.fixture
def product(make_product, migrated_folder):
    """`errmgr serve`, running with nothing else."""
    running = make_product()
    shutil.copytree(migrated_folder, running.folder / "data")
    running.serve()
    return running
