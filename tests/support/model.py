"""The naive model of auto-resolve. Each event has an `at` of its own, which puts it in order."""


def resolves(later, error):
    """The table, as plainly as it can be put."""
    return (
        later["at"] > error["at"]
        and error["key"] is not None
        and (later["step"], later["key"]) == (error["step"], error["key"])
        and (later["attempt"] is None or later["attempt"] != error["attempt"])
        and later["type"] in ("error", "success")
        and (later["child"] == error["child"] or (later["type"] == "success" and later["child"] is None))
    )


def naive_open(history):
    return {e["at"] for e in history if e["type"] == "error" and not any(resolves(later, e) for later in history)}
