from tests.support.api import error


def exported(key=None, at=None, fields=None, **details):
    """A raw item about the record with the id `key`, whose other fields are `fields`."""
    event = error(key, at, **{"type": "exported", "step": "export", "message": None, **details})
    if fields:
        event["record"] = event["record"] | fields
    return event


def items(api, **wanted):
    """Oldest first."""
    return api.get("/items", **wanted)["items"][::-1]


def live(api, **wanted):
    [item] = [item for item in items(api, **wanted) if item["status"] != "ARCHIVED"]
    return item
