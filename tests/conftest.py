import uuid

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


@pytest.fixture
def postgres_url(postgres):
    """A new, empty database."""
    url, conn = postgres
    name = f"test_{uuid.uuid4().hex}"
    conn.exec_driver_sql(f"CREATE DATABASE {name}")
    yield url.removesuffix("postgres") + name
    conn.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis_url():
    with redis_server() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
def ctx(tmp_path, database_url):
    """A migrated store, once on each database, with a clock that the test moves."""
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
def product(make_product):
    """`errmgr serve`, running with nothing else."""
    running = make_product()
    running.serve()
    return running
