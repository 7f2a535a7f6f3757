"""The OpenAPI description, built from the route table."""

import inspect
import re
import sys
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from flask import Response

from errmgr.domain.shapes import Shape
from errmgr_web.api.replies import reply
from errmgr_web.api.routing import PREFIX, ROUTES, Route, blueprint
from errmgr_web.api.scopes import SCOPES

_ARGUMENT = re.compile(r"<(\w+):(\w+)>")


class Refusal(Shape):
    """The message names the field and the cause."""

    message: str


@blueprint.get("/openapi.json")
def openapi_json() -> Response:
    return reply(describe())


@cache
def describe() -> dict[str, Any]:
    replies = {route.view: _replies(route) for route in ROUTES}
    types = [*(route.takes for route in ROUTES), *(kind for found in replies.values() for kind in found.values())]
    types = [kind for kind in dict.fromkeys(types) if kind is not None and not isinstance(kind, str)]
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schema_of = dict(zip(types, schemas, strict=True))

    def content(kind: Any) -> dict[str, Any]:
        """A string is the media type of something other than JSON."""
        if kind is None:
            return {}
        return {"content": {kind: {}} if isinstance(kind, str) else {"application/json": {"schema": schema_of[kind]}}}

    paths: dict[str, dict[str, Any]] = {}
    for route in ROUTES:
        summary, _, description = (inspect.getdoc(route.view) or "").partition("\n\n")
        limit = "" if f"{route.method} {route.path}" in SCOPES else " Not for a token that is limited to some flows."
        operation = {
            "operationId": route.view.__name__,
            # A module of routes has its heading as its docstring.
            "tags": [sys.modules[route.view.__module__].__doc__],
            "summary": summary,
            "description": f"{description}\n\nRoles: {', '.join(route.roles)}.{limit}".strip(),
            "parameters": _parameters(route),
            "responses": {
                status: {"description": "A refusal." if kind is Refusal else "Done.", **content(kind)}
                for status, kind in replies[route.view].items()
            },
        }
        if route.takes:
            operation["requestBody"] = content(route.takes)
        paths.setdefault(_ARGUMENT.sub(r"{\2}", route.path), {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "errmgr", "version": version("errmgr"), "description": "Times are ISO 8601 in UTC."},
        "servers": [{"url": PREFIX}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _replies(route: Route) -> dict[str, Any]:
    gives = route.gives if isinstance(route.gives, dict) else {204 if route.gives is None else 200: route.gives}
    return {**{str(status): kind for status, kind in gives.items()}, "default": Refusal}


def _parameters(route: Route) -> list[dict[str, Any]]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "integer" if kind == "id" else "string"}}
        for kind, name in _ARGUMENT.findall(route.path)
    ]
    in_query = [
        {"name": name, "in": "query", "description": description, "schema": {"type": "string"}}
        for name, description in route.parameters.items()
    ]
    return [*in_path, *in_query]
