"""The addresses to read: each GET in the route tables, and then the lists under each filter."""

import re
from urllib.parse import quote, urlencode

from benchmarks.load import Server
from errmgr.services.facets import NAMES as FACETS

DEEP_PAGES = 100
NOT_SIGNED_IN = ("/sign-in", "/setup/")
WITHOUT_FLOW = ("/admin", "/account", "/docs", "/notifications", "/mine", "/search", "/errors/filter")
DOWNLOAD = re.compile(r"\.\w+$|download")


def reader(bench):
    """Carries the token for the API, and the session for the pages."""
    cookie = "; ".join(f"{name}={value}" for name, value in bench.examples["cookie"].items())
    return Server(bench.errmgr.server.port, bench.errmgr.server.headers | {"Cookie": cookie})


def address(path, query):
    return f"{path}?{urlencode(query)}".removesuffix("?")


def targets(bench):
    """Yields lists of addresses. Of each list, the first that the server does not refuse is timed."""
    # Importing the app fills the tables.
    import errmgr_web.app  # noqa: F401
    from errmgr_web.api.routing import PREFIX, ROUTES
    from errmgr_web.pages.routing import PAGES

    for route in ROUTES:
        if route.method == "GET":
            yield from _of_route(bench, PREFIX + route.path, route.parameters)
    for page in PAGES:
        if "GET" in page.methods and not page.path.startswith(NOT_SIGNED_IN):
            yield from _of_route(bench, page.path, None)
    yield from ([address(*variant)] for variant in _lists(bench, PREFIX))


def _of_route(bench, pattern, parameters):
    arguments, values = bench.examples["arguments"], bench.examples["filter"]
    if "/retries/<" in pattern:
        arguments = arguments | {"action_id": bench.examples["retry_action_id"]}
    if "batch_id>" in pattern:
        values = values | {"flow": "traced"}
    try:
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda found: quote(str(arguments[found[1]])), pattern)
    except KeyError as name:
        bench.remarks[pattern] = f"examples.py has no value for {name}"
        return

    def first_of(*choices):
        allowed = (names for names in choices if parameters is None or set(names) <= set(parameters))
        return [address(path, {name: values[name] for name in names}) for names in allowed]

    if DOWNLOAD.search(path):
        # A whole download takes as long as it is large, so this one is of a single record.
        yield first_of(["flow", "traceKey"], ["traceKey"], [])
    elif path.endswith("/timeline"):
        yield first_of(["traceKey"])
    elif not path.endswith(("/errors/facet", "/errors/facets")):
        yield first_of([], ["flow"], ["traceKey"], ["batchId"], ["flow", "step"], ["flow", "traceKey"])
        for name in ("flow", "traceKey", "batchId"):
            if name in (_page_parameters(pattern) if parameters is None else parameters):
                yield first_of([name], [name, "step"])


def _page_parameters(pattern):
    """The table of pages does not say what each takes."""
    if "<" in pattern or pattern.startswith(WITHOUT_FLOW):
        return ()
    return ("flow", "batchId") if "batch" in pattern else ("flow",)


def _lists(bench, api):
    values, common = bench.examples["filter"], bench.examples["common_word"]
    flow, key = {"flow": values["flow"]}, values["traceKey"]
    searches = [{"q": text} for text in (values["q"], common, "e", "matches nothing", "example")]
    filters = [
        *({name: value} | ({"status": "resolved"} if "resolved" in name else {}) for name, value in values.items()),
        *({"status": status} for status in ("resolved", "retrying", "all")),
        *searches,
        *({name: ""} for name in ("assignee", "traceKey", "batchId")),
        {"runId": values["runId"], **flow},
        {"from": values["from"], "status": "all", **flow},
        {"traceKey": key, "status": "all"},
        {"q": common, "status": "all"},
        {"q": common, "tag": values["tag"], **flow},
    ]
    for path in (f"{api}/errors", "/errors"):
        yield from ((path, query) for query in filters)
    for path in (f"{api}/causes", "/causes"):
        narrowed = ({name: values[name]} for name in ("runId", "from", "to"))
        yield from ((path, query) for query in (flow, *searches[:2], *narrowed, {"status": "all"}))
    yield from ((path, {"by": name}) for path in ("/errors/facet", f"{api}/errors/facets") for name in FACETS)
    yield from (("/search", {"q": text}) for text in (key, common))
    yield from ((path, {"period": "30d"}) for path in ("/", f"{api}/overview"))
    yield "/errors/news", {"asOf": bench.errmgr.api("GET", "/errors", limit=1)["asOf"]}
    yield f"{api}/errors", {"limit": 1000}
    if cursor := _deep_cursor(bench.errmgr):
        yield f"{api}/errors", {"status": "all", "cursor": cursor}
        # A page's position is the API's cursor without its mark.
        yield "/errors", {"status": "all", "after": cursor.partition("_")[2]}


def _deep_cursor(errmgr):
    """Up to 100,000 errors down the list."""
    paging = {}
    for _ in range(DEEP_PAGES):
        if not (cursor := errmgr.api("GET", "/errors", status="all", limit=1000, **paging)["nextCursor"]):
            break
        paging = {"cursor": cursor}
    return paging.get("cursor")
