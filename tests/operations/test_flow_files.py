import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain import flow_files as texts
from errmgr.domain.problems import InvalidInput, Problem
from errmgr.domain.settings import ExportSettings, FlowSettings, StepSettings
from errmgr.services import flow_files
from tests.support import full_store
from tests.support.api import error

HOOK = "http://127.0.0.1/hooks/hunter2"


def apply(api, text, variables=None, **options):
    return flow_files.apply(api.ctx, text.encode(), variables or {}, "git", **options)


def test_export_is_stable_holds_no_secret_and_applies_as_no_change(api):
    api.configure("zoo", steps={"write": {"retry": {"webhook": HOOK}}, "audit": {}}, autoResolve=False)
    api.configure("ant")
    text = flow_files.export(api.ctx)
    assert text == (
        "flows:\n  ant: {}\n  zoo:\n    autoResolve: false\n    steps:\n"
        "      write:\n        retry:\n          webhook: 127.0.0.1/…\n      audit: {}\n"
    )
    api.send(error(1, flow="zoo", step="named by an event"))
    assert flow_files.export(api.ctx) == text
    assert apply(api, text) == apply(api, flow_files.export(api.ctx, as_json=True, with_secrets=True)) == []
    apply(api, text.replace("false", "true"))
    assert api.get("/flows/zoo")["steps"]["write"]["retry"]["webhook"] == HOOK


def test_dry_run_shows_the_difference_and_a_real_one_rekeys_and_is_logged(api):
    api.send(*(error(at=at, record={"ref": "R-1"}) for at in (1, 2)))
    text, before = "flows:\n  shop:\n    export: {traceKeyTemplate: '{{ref}}'}\n  2027:\n", full_store.rows(api.ctx)
    shop, new = apply(api, text, dry_run=True)
    assert (shop.changes_keys, shop.differences[0].after, new.flow, new.new) == (True, "{{ref}}", "2027", True)
    assert full_store.rows(api.ctx) == before
    assert apply(api, text) == [shop, new]
    api.work()
    assert api.open_keys() == ["R-1"]
    assert "settings" in {action["kind"] for action in api.get("/actions", actor="git")["actions"]}


def test_every_bad_flow_is_named_and_no_flow_is_changed(api):
    flows = {
        "good": {"autoResolve": False},
        "misspelt": {"autoresolve": False},
        "no store": {"export": {"dataSet": "@Object[absent].DataSet"}},
        "hidden": {"steps": {"a": {"retry": {"webhook": "127.0.0.1/…"}}}},
        "unset": {"steps": {"a": {"retry": {"webhook": "${HOOK}"}}}},
    }
    with pytest.raises(Problem) as refusal:
        apply(api, json.dumps({"flows": flows}))
    assert [line.split(".")[1] for line in str(refusal.value).splitlines()[1:]] == list(flows)[1:]
    assert api.get("/flows")["flows"] == []


def test_secret_comes_from_the_environment_and_stays_out_of_the_difference(api):
    text = "flows: {shop: {steps: {a: {retry: {webhook: 'http://127.0.0.1/hooks/${KEY}'}}}}}"
    changes = apply(api, text, {"KEY": "hunter1"}) + apply(api, text, {"KEY": "hunter2"})
    assert (len(changes), "hunter" in repr(changes)) == (2, False)
    assert api.get("/flows/shop")["steps"]["a"]["retry"]["webhook"] == HOOK


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold only `flows`"),
        ("flows:\n  a: {}\n  a: {}", "'a' twice"),
        ('{"flows": {"a": {}, "a": {}}}', "'a' twice"),
        ("flows:\n  a:\n    export:\n      traceKeyTemplate: {{id}}", "line 4.*quotes around a template"),
        ("flows: !!python/name:os.name", "neither YAML nor JSON"),
        ("flows: " + "[" * 600, "neither YAML nor JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_file_is_refused_with_the_cause(text, message):
    with pytest.raises(InvalidInput, match=message):
        texts.load(text.encode())


names = st.sampled_from(["no", "1", "<<", "~", "a\x85b", "a: b"]) | st.text(
    st.characters(min_codepoint=1, exclude_categories=["Cs"]), min_size=1
).filter(str.strip)


@given(names, names, names, st.booleans())
def test_any_names_come_back_as_they_were(flow, step, text, as_json):
    settings = FlowSettings(export=ExportSettings(application=text), steps={step: StepSettings(one_to_many=True)})
    ((name, loaded),) = texts.load(texts.dump({flow: settings}, as_json=as_json).encode()).items()
    assert (name, texts.settings_of(name, loaded, FlowSettings(), {})) == (flow, settings)


def test_commands_carry_settings_to_another_installation(make_product):
    source, target = make_product(), make_product()
    flows = {"flows": {"shop": {"steps": {"import": {"retry": {"webhook": HOOK}}}}}}
    (source.folder / "in.json").write_text(json.dumps(flows))
    assert source.run("flows", "apply", "in.json").stdout.endswith("1 flow changed.\n")
    source.run("flows", "export", "out.json", "--with-secrets")
    out = source.folder / "out.json"
    assert (json.loads(out.read_text()), stat.S_IMODE(out.stat().st_mode)) == (flows, 0o600)
    shown = target.run("flows", "apply", str(out), "--dry-run").stdout
    assert 'steps.import.retry.webhook: null -> "127.0.0.1/…"\n1 flow would change.' in shown
