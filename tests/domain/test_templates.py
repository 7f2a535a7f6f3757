import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errmgr.domain.keytext import key_text
from errmgr.domain.problems import InvalidInput
from errmgr.domain.templates import HELPERS, NoKey, compile_template

CASES = Path(__file__).parents[1] / "cases"
MORE = json.loads((CASES / "templates_more.json").read_text("utf-8"))
RECORDED = [
    *({**case, **case["context"]} for case in json.loads((CASES / "templates.json").read_text("utf-8"))),
    *({"record": MORE["record"], **case} for case in MORE["cases"]),
]


def key(template, value, parent=None, path_to_many=None):
    try:
        return compile_template(template, path_to_many=path_to_many).render(value, parent)
    except NoKey:
        return None


def reason(template, record):
    with pytest.raises(NoKey) as caught:
        compile_template(template).render(record)
    return caught.value.reason


def refusal(template, **options):
    with pytest.raises(InvalidInput) as caught:
        compile_template(template, **options)
    return caught.value.problem


@pytest.mark.parametrize("case", [case for case in RECORDED if "expected" in case], ids=lambda case: case["template"])
def test_gives_the_key_that_handlebars_js_gives(case):
    assert key(case["template"], case["record"]) == case["expected"]


@pytest.mark.parametrize("case", [case for case in RECORDED if "invalid" in case], ids=lambda case: case["template"])
def test_refuses_what_handlebars_js_refuses(case):
    assert re.match(r"line \d+, column \d+: \S", refusal(case["template"]))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a\nb {{id}", "line 2, column 7: expected }} to close the tag"),
        ("{{#if a}}x{{/each}}", "column 11: expected {{/if}} but found {{/each}}"),
        ("{{#if a}}x", "the block if is never closed"),
        ("{{upercase id}}", "column 3: unknown helper upercase. Did you mean uppercase?"),
        ("{{#if a}}{{else}}{{trim (nope a)}}{{/if}}", "unknown helper nope"),
        ("{{> header}}", "partials are not supported"),
        ("{{#*inline 'a'}}{{/inline}}", "decorators are not supported"),
        ("{{replace a 'b'}}", "replace takes 3 arguments"),
        ("{{hash}}", "write this.hash"),
        ("{{regexMatch a '(b'}}", "column 16: in regexMatch, the regular expression is invalid"),
        ("{{regexMatch a '((a{99}){99}){99}'}}", "repeats or nests too much"),
        ("{{hash 'crc' 'hex' a}}", "'crc' is not a known algorithm"),
        ("{{hash 'md5' 'morse' a}}", "'morse' is not a known encoding"),
        ("{{#compare a '=' b}}x{{/compare}}", "'=' is not a known operator"),
        ("{{dateFormat 'YYYY' a '' '../../x'}}", "is not a known time zone"),
        ("{{dateFormat 'YYYY' a 'Europe/Pari'}}", "is not a known time zone"),
        ("{{padLeft a 999999999 '0'}}", "the width is more than 4,096"),
        ("{{substring a 'x' 2}}", "'x' is not a number"),
        ("{{join '-' 'a' 1}}", "reads no field"),
        ("{{! id }}{{@index}}{{log id}}", "reads no field"),
        ("{{this}}", "reads no field"),
        (" ", "reads no field"),
        ("{id}", "two braces on each side"),
        ("lines[*].sku", "only be used in a child template"),
        ("{{a\0}}", "NUL"),
        pytest.param("a" * 4097, "longer than 4,096 characters", id="long"),
        pytest.param("{{#a}}" * 680, "more than 100 deep", id="blocks"),
        pytest.param("{{trim " + "(trim " * 580 + "a" + ")" * 580 + "}}", "more than 20 deep", id="parentheses"),
    ],
)
def test_refusal_names_the_cause(template, message):
    assert message in refusal(template)


def test_refusal_names_the_setting():
    with pytest.raises(InvalidInput, match=r"^steps\.lines\.traceKeyTemplate: line 1"):
        compile_template("{{", field="steps.lines.traceKeyTemplate")


def test_longest_and_deepest_templates_work():
    assert key("{{a}}" * 819 + "!", {"a": 1}) == "1" * 819 + "!"
    inner = "{{trim " + "(trim " * 20 + "a" + ")" * 20 + "}}"
    assert key("{{#if a}}" * 100 + inner + "{{/if}}" * 100, {"a": 1}) == "1"


@pytest.mark.parametrize("value", [None, "", "  ", {}, {"b": 1}, [], [None], ["a", ""], [{"b": 1}], float("nan")])
@pytest.mark.parametrize(
    "template",
    [
        "a",
        "{{a}}",
        "x-{{record.a}}",
        "{{join '-' id a}}",
        "{{hash 'md5' 'hex' a}}",
        "{{padLeft (trim a) 5 '0'}}",
        "x{{lookup record 'a'}}",
        "{{#with (padLeft a 5 '0')}}{{this}}{{/with}}",
    ],
)
def test_value_that_names_nothing_gives_no_key(template, value):
    assert key(template, {"id": 1, "a": value}) is None


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{record.sku}}", "record.sku is missing"),
        ("Order Number", "Order Number is missing"),
        ("{{uppercase nothing}}", "nothing is null"),
        ("{{id}}-{{blank}}", "blank is empty"),
        ("{{record}}", "record is an object"),
        ("{{id}}-{{split id '/' 3}}", "the result of split is missing"),
        ("{{#if sku}}{{sku}}{{/if}}", "the template prints nothing"),
    ],
)
def test_no_key_says_why(template, expected):
    assert reason(template, {"id": 1, "nothing": None, "blank": ""}) == expected


def test_block_may_test_what_cannot_be_printed():
    assert key("{{#if (trim po)}}{{po}}{{else}}{{id}}{{/if}}", {"id": 7}) == "7"


@pytest.mark.parametrize(
    ("path", "record"),
    [
        ("order_id", {"order_id": 7}),
        (" record.order_id ", {"order_id": 7}),
        ("Order Number", {"Order Number": 7}),
        ("record.[Order Number]", {"Order Number": 7}),
        ('record["Order Number"]', {"Order Number": 7}),
        ("a.b", {"a": {"b": 7}}),
        ("a.b", {"a.b": 7, "a": {"b": 8}}),
        ("a.b.c", {"a": {"b.c": 7}}),
        ("No.", {"No.": 7}),
        ("Weight [kg]", {"Weight [kg]": 7}),
        ("items[1].sku", {"items": [{}, {"sku": 7}]}),
        ("items.1.sku", {"items": [{}, {"sku": 7}]}),
        ("[0].sku", [{"sku": 7}]),
        ("{{[0].sku}}", [{"sku": 7}]),
        ("{{#each this}}{{sku}}{{/each}}", [{"sku": 7}]),
        ("hash", {"hash": 7}),
        ("record", {"record": 7}),
        ("{{record}}", {"record": 7}),
        ("record.id", {"id": 7, "record": {"id": 8}}),
        ("{{record.id}}", {"id": 7, "record": {"id": 8}}),
        ("{{record.record.id}}", {"id": 8, "record": {"id": 7}}),
    ],
)
def test_path_finds_the_field(path, record):
    assert key(path, record) == "7"


@pytest.mark.parametrize(
    ("template", "path_to_many"),
    [
        ("sku", "lines"),
        ("lines[*].sku", "lines"),
        ("record.lines[*].sku", "lines"),
        ("lines.sku", "lines"),
        ("order.lines[*].sku", "order.lines"),
        ("lines[*].sku", "order.lines"),
        ("[*].sku", ""),
        ("{{record.sku}}", "lines"),
        ("{{lines.[*].sku}}", "lines"),
        ("{{sku}}", "sku"),
    ],
)
def test_child_template_reads_the_child(template, path_to_many):
    assert key(template, {"sku": "A"}, {"sku": "parent's"}, path_to_many) == "A"
    assert not compile_template(template, path_to_many=path_to_many).is_whole_child


@pytest.mark.parametrize("template", ["_PARENT.id", "{{_PARENT.id}}", "{{#with a}}{{@root._PARENT.id}}{{/with}}"])
def test_child_template_reads_the_record_as_parent(template):
    assert key(template, {"id": 1, "a": 2, "_PARENT": {"id": 3}}, {"id": 9}, "lines") == "9"


@pytest.mark.parametrize(
    ("template", "path"), [("lines", "lines"), ("a.b[*]", "a.b"), ("record.a[*]", "a"), ("[*]", "")]
)
def test_name_of_the_array_means_the_whole_child(template, path):
    assert compile_template(template, path_to_many=path).is_whole_child
    assert key(template, " L2 ", {}, path) == "L2"


@pytest.mark.parametrize("template", ["{{this}}", "{{record}}", "{{lines}}"])
def test_scalar_child_can_be_printed(template):
    assert key(template, 5, {}, "lines") == "5"


def test_scalar_child_has_no_fields():
    assert key("{{length}}", "abc", {}, "lines") is None


def test_star_after_another_array_is_refused():
    assert "lines[*].sku" in refusal("taxes[*].code", path_to_many="lines")


@pytest.mark.parametrize("name", ["__class__", "__dict__", "items", "fields", "spend", "left", "parent"])
def test_python_attributes_are_out_of_reach(name):
    for template in (name, f"{{{{{name}}}}}", f"{{{{a.{name}}}}}", f"{{{{lookup this '{name}'}}}}"):
        assert key(template, {"a": "text"}) is None


@pytest.mark.parametrize(
    ("date", "arguments", "expected"),
    [
        ("2027-01-04T23:30:00", "'' 'Asia/Tokyo'", "2027-01-05 08:30"),
        ("2027-01-04T23:30:00Z", "'Asia/Tokyo'", "2027-01-05 08:30"),
        ("2027-01-04T23:30:00Z", "null '-05:30'", "2027-01-04 18:00"),
        ("2027/01/04", "", "2027-01-04 00:00"),
        (20270104, "", "2027-01-04 00:00"),
        (1799057309, "", "2027-01-04 10:08"),
        ("1799057309000", "", "2027-01-04 10:08"),
        ("4 Jan", "'D MMM'", "2000-01-04 00:00"),
        ("2027-01-04", "'DD/MM/YYYY'", None),
        ("2027-02-30", "", None),
        ("soon", "", None),
    ],
)
def test_dates_are_read_in_utc_and_written_in_the_zone(date, arguments, expected):
    assert key(f"{{{{dateFormat 'YYYY-MM-DD HH:mm' date {arguments}}}}}", {"date": date}) == expected


@pytest.mark.parametrize(
    "template",
    [
        "{{#each @root.list}}" * 5 + "{{/each}}" * 5,
        "{{replace text 'a' text}}",
        "{{#if (replace text '' text)}}x{{else}}y{{/if}}",
        "{{join text list list}}",
        "{{regexReplace text '$`' 'a'}}",
        r"{{regexMatch short '^(a|aa|a?)+\1$'}}",
        "{{padLeft short width '0'}}",
        "{{text}}" * 20,
    ],
)
def test_runaway_template_gives_no_key(template):
    record = {"list": list(range(300)), "text": "a" * 100_000, "short": "a" * 80 + "!", "width": 10**12}
    assert re.search("too much work|too long|more than|longer than", reason(template, record))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (144, "144"),
        (144.0, "144"),
        ("\ufeff 144 ", "144"),
        (-0.0, "0"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (0.000001, "0.000001"),
        (1.5e-7, "1.5e-7"),
        (2**64 + 1, "18446744073709551617"),
        (False, "false"),
        ("a\0\ud800", "a\0\ud800"),
        pytest.param(Decimal("9" * 5000), "9" * 5000, id="decimal"),
        pytest.param(10**5000, "1" + "0" * 5000, id="int"),
        (float("inf"), None),
        (" ", None),
        (None, None),
        ({"a": 1}, None),
    ],
)
def test_scalar_prints_alike_everywhere(value, expected):
    assert key_text(value) == key("a", {"a": value}) == key("{{join '' a}}", {"a": value}) == expected


def test_long_literal_pattern_still_matches():
    assert key("{{regexReplace a 'x' b}}", {"a": "1" + "9" * 4000, "b": "9" * 4000}) == "1x"


def test_array_is_no_key_by_itself():
    assert key_text([1]) is None


@pytest.mark.parametrize("helper", HELPERS, ids=lambda helper: helper.name)
def test_listed_example_gives_a_key(helper):
    fields = ("store", "phone", "sku", "email", "Order Number")
    record = dict.fromkeys(fields, "x") | {"id": "SO-01", "gid": "a/b/c/d/e", "created": "2027-01-04"}
    assert helper.name in helper.example
    assert key(helper.example, record | {"lines": [{"sku": 1}], "customer": {"id": 1}})


def test_threads_can_compile_at_once():
    with ThreadPoolExecutor(8) as pool:
        keys = list(pool.map(lambda n: key(f"{{{{#if a}}}}{n}{{{{/if}}}}", {"a": 1}), range(64)))
    assert keys == [str(n) for n in range(64)]


def test_grammar_is_not_built_until_a_template_needs_it():
    code = "import sys, errmgr.domain.templates as t; t.compile_template('id'); print('pybars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.just(Decimal("9" * 5000)),
    st.text(st.characters(exclude_categories=())),
    st.text("0123456789-:/TZ+. (){}[]\\*?$a\0\ud83d😀"),
    st.sampled_from(["==", "<", "md5", "hex", "X", "gggg Z", "UTC", "9999-12-31T23:59-12:00", "4 Jan 27 1:2 +9999"]),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc1"), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "template",
    [
        "a.b[0]",
        "{{join a b c}}",
        "{{substring a b c}}",
        "{{split a b c}}",
        "{{replace a b c}}",
        "{{regexReplace a b c}}",
        "{{padLeft a b c}}",
        "{{hash 'md5' 'hex' a}}",
        "{{dateFormat a b}}",
        "{{dateFormat a b c}}",
        "{{#compare a '<' b}}x{{else compare b '==' c}}y{{else compare a '===' c}}z{{/compare}}",
        "{{#each a}}{{#with this}}{{lookup this ../b}}{{/with}}{{else b}}{{length}}{{/each}}",
    ],
)
@given(record=st.fixed_dictionaries(dict.fromkeys("abc", SCALARS | VALUES)))
def test_any_record_gives_a_trimmed_key_or_none(template, record):
    result = key(template, record)
    assert result is None or result == key_text(result)


@given(st.lists(st.sampled_from([*"{}~#/^![]()'\"=|@.\\ \n*a0\ud800", "{{", "}}", "else", "if ", "trim ", "{{a}}"])))
def test_any_text_compiles_or_is_refused_with_a_position(pieces):
    try:
        assert key("".join(pieces), {"a": 1}) != ""
    except InvalidInput as error:
        assert re.match(rb"line \d+, column \d+: ", error.problem.encode())
