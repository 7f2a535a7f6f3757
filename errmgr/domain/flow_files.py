"""The settings of many flows as one YAML or JSON text, to keep in git."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import yaml

from errmgr.domain.problems import InvalidInput
from errmgr.domain.redaction import HIDDEN, without_secrets
from errmgr.domain.settings import FlowSettings, parse_settings
from errmgr.domain.text import checked_name, printable

_URLS = ("webhook", "broker")
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def dump(flows: Mapping[str, FlowSettings], *, as_json: bool) -> str:
    """Flows go by name, and steps in their own order. Defaults are left out."""
    document = {"flows": {name: _departures(flows[name]) for name in sorted(flows)}}
    if as_json:
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=2**30)
    # Written as themselves, Unicode's line breaks are read back as spaces.
    return text if yaml.safe_load(text) == document else yaml.safe_dump(document, sort_keys=False, width=2**30)


def _departures(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _departures(item) for name, item in value.items()}
    if not isinstance(value, msgspec.Struct):
        return value
    plain = type(value)()
    return {
        field.encode_name: _departures(getattr(value, field.name))
        for field in msgspec.structs.fields(value)
        if getattr(value, field.name) != getattr(plain, field.name)
    }


def _unique(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Both parsers would keep the last of two, and drop the first in silence."""
    found = {}
    for name, value in pairs:
        if name in found:
            raise InvalidInput("file", f"names {name!r:.60} twice in one place")
        found[name] = value
    return found


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        names = [name for name, _ in node.value if isinstance(name, yaml.ScalarNode) and name.value != "<<"]
        _unique((name.value, None) for name in names)
        for name in names:
            name.tag = "tag:yaml.org,2002:str"  # A flow may be called 2027, or no.
        return super().construct_mapping(node, deep)


def load(content: bytes) -> dict[str, Any]:
    """Each flow's settings, not yet checked."""
    try:
        try:
            document = json.loads(content, object_pairs_hook=_unique)
        except ValueError:
            document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        # Its own message would quote the line, which may hold a secret.
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = " Put quotes around a template that starts with a brace." if b"{{" in content else ""
        raise InvalidInput("file", f"is neither YAML nor JSON ({line}{error.problem}).{hint}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError, RecursionError):
        raise InvalidInput("file", "is neither YAML nor JSON in UTF-8") from None
    if not (isinstance(document, dict) and list(document) == ["flows"] and isinstance(document["flows"], dict)):
        raise InvalidInput("file", "must hold only `flows`, with each flow's settings under its name")
    return document["flows"]


@contextmanager
def about(flow: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as problem:
        raise InvalidInput(printable(f"flows.{flow:.200}.{problem.field}"), problem.problem) from None


def settings_of(flow: str, given: Any, stored: FlowSettings, variables: Mapping[str, str]) -> FlowSettings:
    """A URL that was exported without its secret stays as it is stored, and `${NAME}` in a URL is filled in."""
    with about(flow):
        if printable(checked_name("name", flow)) != flow:
            raise InvalidInput("name", "holds a NUL or a lone surrogate")
        if isinstance(given, dict) and isinstance(steps := given.get("steps"), dict):
            given = given | {"steps": {name: _step(name, step, stored, variables) for name, step in steps.items()}}
        return parse_settings({} if given is None else given)


def _step(name: str, given: Any, stored: FlowSettings, variables: Mapping[str, str]) -> Any:
    if not (isinstance(given, dict) and isinstance(given.get("retry"), dict)):
        return {} if given is None else given
    retry = dict(given["retry"])  # YAML's aliases let steps share one.
    for kind in _URLS:
        field, url = f"steps.{name}.retry.{kind}", retry.get(kind)
        if not isinstance(url, str):
            continue
        if url.endswith(HIDDEN):
            if url != getattr(without_secrets(stored).step(name).retry, kind, None):
                raise InvalidInput(field, "is hidden, and no such URL is stored here. Write it out, or use ${NAME}.")
            retry[kind] = getattr(stored.step(name).retry, kind)
        elif unset := [variable for variable in _VARIABLE.findall(url) if not variables.get(variable)]:
            raise InvalidInput(field, f"needs the environment variable {unset[0]}, which is not set")
        else:
            retry[kind] = _VARIABLE.sub(lambda found: variables[found[1]], url)
    return given | {"retry": retry}
