import uuid

import pytest

from tests.support.browser import Visitor, Visitors, chromium
from tests.support.product import Product


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One `errmgr serve` for all the tests here. Each keeps to its own `flow`."""
    running = Product(tmp_path_factory.mktemp("site"))
    try:
        running.serve()
        yield running
    finally:
        running.close()


@pytest.fixture
def flow():
    return f"flow-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def visit(browser, site):
    visitors = Visitors(browser, site)
    yield visitors
    visitors.close()


@pytest.fixture
def page(visit):
    """An admin's page on `site`. The test fails on a script error or a breach of the content security policy."""
    return visit()


@pytest.fixture
def visit_product(browser, product):
    """Like `visit`, on a `product` that no other test has touched."""
    visitors = Visitors(browser, product)
    yield visitors
    visitors.close()


@pytest.fixture
def visitor(api):
    return lambda role="admin": Visitor(api, role)
