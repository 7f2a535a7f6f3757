"""Every route in the route table, with bodies and queries that are nearly right, and with some that are not at all."""

import json
import re
from collections import Counter
from urllib.parse import quote

import msgspec.inspect as kinds
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.domain.causes import CLASSIFICATIONS
from errmgr_web.api.routing import ROUTES
from tests.support import full_store
from tests.support.receiver import receiving

EXAMPLES = 12

_KNOWN = ["shop", "import", "lines", "catalogue", "ledger", "batch-1", "run-1", "admin", "viewer", "all", "resolved"]
_KNOWN += ["true", "false", "24h", "flow", "step", "tag", "error", "{{id}}", "2027-01-01T00:00:00Z", *CLASSIFICATIONS]
_ODD = ["", " ", "\0", "\ud800", "%", "_", "\\", "'", '"', "\r\n", "²", "٣", "-1", "1e999", "nan", "1.1", "1_1", "a,b"]
_ODD += [
    "0001-01-01T00:00:00+14:00",
    "9999-12-31T23:59:59-14:00",
    "9" * 5_000,
    "".join(map(chr, range(0x4E00, 0x6000))),
]
_EDGES = [-1, 0, 2**31, 2**63 - 1, 2**63, -(2**63) - 1, 10**30, 10**400]

numbers = st.integers(1, 20) | st.sampled_from(_EDGES)
# No text is a URL, so nothing that errmgr is told to call can be anyone else's.
texts = st.one_of(
    st.sampled_from(_KNOWN), st.sampled_from(_ODD), numbers.map(str), st.text(max_size=8).filter(lambda t: ":" not in t)
)
anything = st.recursive(
    st.none() | st.booleans() | numbers | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def mostly(usual, unusual):
    return st.integers(0, 9).flatmap(lambda draw: unusual if draw == 9 else usual)


def values(kind, url, name=""):
    """Mostly of the type that is asked for, so that they get past the first check."""
    match kind:
        case kinds.StructType():
            fields = {True: {}, False: {}}
            for field in kind.fields:
                fields[field.required][field.encode_name] = values(field.type, url, field.encode_name)
            fitting = st.fixed_dictionaries(fields[True], optional=fields[False])
        case kinds.UnionType():
            return st.one_of(values(member, url, name) for member in kind.types)
        case kinds.Metadata():
            return values(kind.type, url, name)
        case kinds.DictType() | kinds.AnyType() if name == "filter":
            names = next(route.parameters for route in ROUTES if route.path == "/origins")
            fitting = st.dictionaries(st.sampled_from(list(names)), mostly(texts, anything), max_size=2)
        case kinds.DictType():
            fitting = st.dictionaries(texts, values(kind.value_type, url), max_size=2)
        case kinds.CollectionType():
            fitting = st.lists(values(kind.item_type, url), max_size=3)
        case kinds.LiteralType():
            fitting = st.sampled_from(kind.values)
        case kinds.StrType():
            fitting = mostly(st.just(url), texts) if name in ("url", "webhook") else texts
        case _:
            plain = {kinds.IntType: numbers, kinds.FloatType: st.floats(), kinds.BoolType: st.booleans()}
            fitting = (plain | {kinds.NoneType: st.none()}).get(type(kind), anything)
    return mostly(fitting, anything)


def bodies(route, url):
    if route.takes is None:
        return st.none()
    if isinstance(route.takes, str):
        return mostly(st.just(b"id,message,time\n1,It failed,01/02/2027\n"), st.binary())
    return mostly(values(kinds.type_info(route.takes), url).map(json.dumps), st.binary())


def escaped(value):
    return quote(str(value), safe="", errors="surrogatepass")


@st.composite
def addresses(draw, route):
    parts = {"id": mostly(st.integers(1, 3) | st.integers(1, 20), numbers), "name": st.just("shop") | texts}
    path = re.sub(r"<(\w+):\w+>", lambda match: escaped(draw(parts[match[1]])), route.path)
    names = draw(st.lists(st.sampled_from(list(route.parameters)), max_size=3, unique=True)) if route.parameters else []
    query = {name: draw(texts) for name in names}
    if "flow" in route.parameters and draw(st.booleans()):
        query["flow"] = "shop"
    return f"/api/v1{path}?" + "&".join(f"{name}={escaped(value)}" for name, value in query.items())


def test_no_body_and_no_query_makes_a_route_or_the_worker_fail(api, caplog):
    full_store.fill(api)
    failed, statuses = {}, Counter()

    def fuzz(route):
        @settings(max_examples=EXAMPLES * (3 if route.takes or route.parameters else 1))
        @given(addresses(route), bodies(route, receiver.url))
        def check(address, body):
            headers = {"Authorization": f"Bearer {api.token}"}
            with api.client.open(address, method=route.method, data=body, headers=headers, buffered=True) as reply:
                statuses[reply.status_code // 100] += 1
                if reply.status_code >= 500:
                    failed.setdefault(f"{route.method} {route.path}", f"{address:.300} {body!r:.300}")
            if route.method != "GET" and reply.status_code < 300:
                api.work()

        check()

    with receiving() as receiver:
        api.call("PUT", "/notifications/channels/1", {"name": "team", "url": receiver.url, "personal": True})
        api.call("PUT", "/item-outlets/catalogue", {"webhook": receiver.url})
        api.ctx.wake = api.work  # For the routes that wait for a worker.
        # Reads come while the store is still full, and the loss of the token last of all.
        for route in sorted(ROUTES, key=lambda r: (r.method != "GET", r.method == "DELETE", "token" in r.path)):
            fuzz(route)
    assert failed == {}
    assert statuses[2] > statuses.total() / 5, statuses  # The inputs do get past the first checks.
    assert [record.getMessage() for record in caplog.records if record.exc_info] == []
