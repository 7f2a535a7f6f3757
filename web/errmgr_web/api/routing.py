"""One decorator gives a route its permission, its input, its reply and its place in the OpenAPI description."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from flask import Blueprint, Response, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from errmgr.domain.roles import ROLES, Permission, allows
from errmgr.domain.shapes import convert
from errmgr.services import tokens
from errmgr.services.context import Context
from errmgr_web.api.inputs import json_body, query
from errmgr_web.api.replies import reply
from errmgr_web.api.scopes import SCOPES
from errmgr_web.current import context

PREFIX = "/api/v1"

View = TypeVar("View", bound=Callable[..., object])


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    permissions: tuple[Permission, ...]
    view: Callable[..., object]
    parameters: Mapping[str, str]
    takes: Any
    gives: Any

    @property
    def roles(self) -> list[str]:
        return [role for role in ROLES if any(allows(role, permission) for permission in self.permissions)]


blueprint = Blueprint("api", __name__, url_prefix=PREFIX)
ROUTES: list[Route] = []


def route(
    method: str,
    path: str,
    *permissions: Permission,
    parameters: Mapping[str, str] = {},
    takes: Any = None,
    gives: Any = None,
) -> Callable[[View], View]:
    """Any one of the `permissions` will do. `parameters` describes the query string, and other names are refused.

    A view's argument named `body` gets the JSON body as its annotated type, and what the view returns is sent as
    JSON. A view that reads or writes for itself describes that with `takes` and `gives`.
    """

    def register(view: View) -> View:
        body_type = view.__annotations__.get("body")
        spec = Route(
            method, path, permissions, view, parameters, takes or body_type, gives or view.__annotations__["return"]
        )
        roles, scope = spec.roles, SCOPES.get(f"{method} {path}")

        def handle(**arguments: object) -> Response:
            g.token = authorized(context(), request.headers.get("Authorization", ""), roles)
            flows = g.token.flows
            if flows and scope is None:
                raise Forbidden("Authorization: this token is limited to some flows, and this route is not")
            if request.query_string:
                query(parameters)
            if body_type:
                arguments["body"] = convert(json_body(), body_type)
            if flows and scope:
                scope.check(flows, arguments)
                result = scope.narrow(flows, view(**arguments))
            else:
                result = view(**arguments)
            return result if isinstance(result, Response) else Response(status=204) if result is None else reply(result)

        ROUTES.append(spec)
        blueprint.add_url_rule(path, view.__name__, handle, methods=[method])
        return view

    return register


def caller() -> str:
    """The name under which this request's actions are logged."""
    return str(g.token.name)


def own_flows() -> list[str] | None:
    """The flows that the token is limited to, if it is."""
    flows: list[str] | None = g.token.flows
    return flows


def is_admin() -> bool:
    return allows(g.token.role, "administer")


def authorized(ctx: Context, header: str, roles: list[str]) -> tokens.Token:
    scheme, _, secret = header.partition(" ")
    if scheme.lower() != "bearer":
        raise _unauthorized("send the header `Authorization: Bearer TOKEN`")
    token = tokens.find_token(ctx, secret.strip())
    if token is None:
        raise _unauthorized("the token is unknown or has been revoked")
    if token.role not in roles:
        raise Forbidden(f"Authorization: this token has the role {token.role}, and this takes {' or '.join(roles)}")
    return token


def _unauthorized(problem: str) -> Unauthorized:
    return Unauthorized(f"Authorization: {problem}", www_authenticate=WWWAuthenticate("bearer"))
