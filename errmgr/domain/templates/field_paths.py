"""Templates without braces, which are field paths: `order_id`, `Order Number`, `items[0].sku`, `lines[*].sku`."""

import re

from errmgr.domain.templates.run import Run
from errmgr.domain.templates.scopes import Print, Scope
from errmgr.domain.templates.syntax import Flaw
from errmgr.domain.templates.values import MISSING, member, printed

_SEGMENT = re.compile(r"""\.?(?:\[(?:"([^"]*)"|'([^']*)'|([^\]]*))\]|([^.\[]+))""")


def children_name(path_to_many: str) -> str:
    return path_to_many.strip().removeprefix("record.").removesuffix("[*]")


def names_whole_child(path: str, children: str) -> bool:
    return _after_star(path, children) == "" or (bool(children) and path in (children, f"record.{children}"))


def compile_field_path(text: str, children: str | None) -> Print:
    """`children` is the name of the step's array in a child template, and otherwise None."""
    path = text.strip()
    if not path:
        raise Flaw(0, "the template is empty, so it reads no field")
    if brace := re.search(r"[{}]", text):
        raise Flaw(brace.start(), "a tag needs two braces on each side, as in {{record.id}}")
    readings = _readings(path, children)
    if "[*]" in readings[0][1]:
        advice = "in a child template" if children is None else f"once, after the step's pathToMany: {children}[*].sku"
        raise Flaw(text.rindex("[*]"), f"[*] stands for the current child, so it can only be used {advice}")
    routes = [(from_parent, _steps(rest)) for from_parent, rest in readings]

    def read(run: Run, scope: Scope) -> str:
        for from_parent, steps in routes:
            value = _walk(run, run.parent if from_parent else run.record, steps)
            if value is not MISSING:
                break
        return printed(run, value, path)

    return read


def _after_star(path: str, children: str) -> str | None:
    array, star, rest = path.partition("[*]")
    array = array.removesuffix(".")
    names = ("", "record", children, f"record.{children}", f"_PARENT.{children}", children.rpartition(".")[2])
    return rest.removeprefix(".") if star and array in names else None


def _readings(path: str, children: str | None) -> list[tuple[bool, str]]:
    """What the path may mean, likeliest first: whether it starts at the parent, and the path from there."""
    prefixes = ["record", "this"]
    if children is not None:
        if names_whole_child(path, children):
            return [(False, "")]
        if (rest := _after_star(path, children)) is not None:
            return [(False, rest)]
        if (rest := _after(path, "_PARENT")) is not None:
            return [(True, rest)]
        prefixes += [children, f"record.{children}"] if children else []
    shortened = [(False, rest) for prefix in prefixes if (rest := _after(path, prefix)) is not None]
    # As between braces, `record.id` is the record's own id, even if the record has a field named `record`.
    return shortened if path.startswith(("record.", "record[")) else [(False, path), *shortened]


def _after(path: str, prefix: str) -> str | None:
    is_prefix = path == prefix or path.startswith((f"{prefix}.", f"{prefix}["))
    return path.removeprefix(prefix).removeprefix(".") if is_prefix else None


def _steps(path: str) -> list[tuple[str, str | None]]:
    """For each segment, the rest of the path as one name, and the segment alone if it is well formed."""
    steps: list[tuple[str, str | None]] = []
    while path:
        segment = _SEGMENT.match(path)
        whole = path.removeprefix(".") if steps else path
        steps.append((whole, segment[segment.lastindex or 0] if segment else None))
        path = path[segment.end() :] if segment else ""
    return steps


def _walk(run: Run, value: object, steps: list[tuple[str, str | None]]) -> object:
    for whole, name in steps:
        # Column names hold dots and brackets too, as in "Address.Zip" and "Weight [kg]".
        if isinstance(value, dict) and whole in value:
            return value[whole]
        if name is None or not isinstance(value, dict | list):
            return MISSING
        value = member(run, value, name)
    return value
