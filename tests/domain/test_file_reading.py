import csv
import io
import json
from contextlib import suppress
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmgr.domain.files import documents, stamps
from errmgr.domain.files.cells import csv_bytes, guarded, unguarded
from errmgr.domain.files.dates import read_time
from errmgr.domain.files.reading import BadRow, Entry, Reading
from errmgr.domain.files.rows import Options
from errmgr.domain.problems import InvalidInput
from errmgr.domain.settings import ExportSettings, StepSettings
from errmgr.domain.times import iso
from errmgr.domain.trace_keys import KeyRule

CLEAN = 'Order ID,Customer,Error Message\n007,Zoë,"Bad price, €5"\n1002,Bob,No such item\n'
ERRORS = [
    ("Bad price, €5", {"Order ID": "007", "Customer": "Zoë"}),
    ("No such item", {"Order ID": "1002", "Customer": "Bob"}),
]


def read(data, name="file", **options):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    options = Options(**{"flow": "shop", "step": "import"} | options)
    return list(Reading(file, name, options, lambda *_: KeyRule(ExportSettings(), StepSettings())).entries())


def events(data, **options):
    rows = read(data, **options)
    assert [row for row in rows if isinstance(row, BadRow)] == []
    return [row.event for row in rows]


def errors(data, **options):
    return [(event.message, event.record) for event in events(data, **options)]


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


OBJECTS = [{**record, "error_message": message} for message, record in ERRORS]
SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\nOrder ID;Customer;Error Message\n007;Zoë;Bad price, €5\n1002;Bob;No such item",
    "tabs": "Order ID\tCustomer\tERROR_MESSAGE\n007\tZoë\tBad price, €5\n1002\tBob\tNo such item\n",
    "padded": 'Order ID, Customer, Error Message \n007, Zoë , "Bad price, €5" \n1002, Bob, No such item\n',
    "title": "Errors,,\nReason,nightly load\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", ",\n\n,,\n  \n"),
    "joined": CLEAN.replace("1002", "Order ID,Customer,Error Message\n1002"),
    "array": json.dumps(OBJECTS, indent=2),
    "ndjson": "\n\n".join(map(json.dumps, OBJECTS)),
    "wrapped": json.dumps({"exportedBy": "me", "errors": OBJECTS}),
    "pages": "\n".join(json.dumps({"errors": [row]}) for row in OBJECTS),
    "objects": "\n".join(json.dumps(row, indent=1) for row in OBJECTS),
    "workbook": workbook(
        Notes=[["Read me"]],
        Rows=[
            ["Rejected"],
            [],
            ["Order ID", "Customer", "Error"],
            ["007", "Zoë", ERRORS[0][0]],
            [1002.0, "Bob", ERRORS[1][0]],
        ],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_gives_the_same_errors_however_it_was_saved(form):
    assert errors(SAVED[form]) == ERRORS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_the_file_is_read_rightly(encoding):
    text = f"id,error\n1,{'x' * 300_000}\n2,Größe ungültig\n"
    assert [message for message, _ in errors(text.encode(encoding))] == ["x" * 300_000, "Größe ungültig"]


CELL = st.text(st.sampled_from("ab ,;\t|\"\n\r'=é日{"), max_size=8).map(str.strip)


@given(st.lists(st.tuples(CELL, CELL.filter(bool)), max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_any_table_that_was_written_as_csv_is_read_back(rows, separator, quote_all):
    out = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(out, delimiter=separator, quoting=quoting).writerows([("name", "error"), *rows])
    assert errors(out.getvalue()) == [(message, {"name": name}) for name, message in rows]


VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=50)
@given(st.lists(VALUE, max_size=4), st.sampled_from([None, 0, 2]), st.integers(1, 40))
def test_json_is_read_alike_wherever_the_window_ends(values, indent, chunk):
    rows = [{"message": "m" * 700, "record": [value]} for value in values]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_CHUNK", chunk)
        assert errors(json.dumps(rows, indent=indent)) == [(row["message"], row["record"]) for row in rows]


PIECES = ["error", "message", "type", "record", "occurredAt", "1/2/27", "1e999", "\\ud800", "\0", *',;"\n\r{}[]:1é ']


@settings(max_examples=400)
@given(
    st.sampled_from(["", "record,type,time,message\n", '[{"message":', '{"error":"x"}\n']),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_text_gives_rows_or_a_refusal(start, pieces):
    try:
        rows = read(start + "".join(pieces))
    except InvalidInput as problem:
        assert problem.problem
    else:
        assert [row.line for row in rows] == sorted(row.line for row in rows)


def test_bad_rows_name_their_line_and_spoil_no_other():
    text = 'id,occurredAt,error\n1,,"two\nlines"\n2,soon,late\n3,,a,b\n4\n5,,"never closed\n6,,fine\nTotal,,\n'
    rows = read(text)
    assert [(row.line, row.event.record["id"]) for row in rows if isinstance(row, Entry)] == [(2, "1"), (8, "6")]
    bad = {row.line: row.reason for row in rows if isinstance(row, BadRow)}
    for line, cause in {
        4: "'soon'",
        5: "has 4 cells",
        6: "ends after 1",
        7: "never closes",
        9: "nothing under",
    }.items():
        assert cause in bad.pop(line)
    assert bad == {}


def test_a_json_array_that_breaks_off_keeps_its_whole_rows_and_says_so():
    first, broken = read('[\n{"message": "a"},\n{"message": "b')
    assert first.event.message == "a"
    assert (broken.line, "the rest was not read" in broken.reason) == (3, True)


def test_a_workbook_names_rows_as_the_spreadsheet_does_and_keeps_its_dates():
    rows = [
        [],
        [],
        [None, "id", "Occurred At", "error"],
        [None, 1, datetime(2027, 1, 2, 3, 4), "a"],
        [None, 2, date(2027, 1, 2), "b"],
    ]
    found = [(row.line, iso(row.event.occurred_at), row.event.record) for row in read(workbook(Rows=rows))]
    assert found == [(4, "2027-01-02T03:04:00Z", {"id": "1"}), (5, "2027-01-02T23:59:59.999999Z", {"id": "2"})]


@pytest.mark.parametrize(
    ("data", "options", "refusal"),
    [
        ("", {}, "file: is empty"),
        ("id,status,details\n1,error,x\n2,error,y\n", {}, "messageColumn: .*'details'"),
        ('{"id": 1}\n{"id": 2}', {}, "messageColumn: .*'id'"),
        (CLEAN, {"step": None}, "step: the file has no"),
        (CLEAN, {"timezone": "../Oslo"}, "timezone: "),
        (CLEAN, {"encoding": "ascii"}, "encoding: the file is not ascii"),
        (CLEAN, {"encoding": "base64"}, "encoding: 'base64'"),
        (CLEAN, {"time_column": "when"}, "timeColumn: "),
        (CLEAN, {"complete": True}, "run: "),
        (workbook(A=[["error"], *[[]] * 9_998, {"XFD": "stray"}]), {}, "file: .* reaches cell XFD10000"),
        (b"PK\x03\x04 and no more", {}, "file: is not a workbook"),
        (workbook(A=[["error"], ["x"]], B=[["error"], ["y"]]), {}, "sheet: 'A', 'B'"),
        ("message,time\na,02/02/2027\nb,01/02/2027\n", {}, "dateOrder: line 3 has '01/02/2027'"),
        ("message,time\na,13/02/2027\nb,02/13/2027\n", {}, "dateOrder: line 2 .* but line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_needs_a_guess_is_refused_with_the_option_that_helps(data, options, refusal):
    with pytest.raises(InvalidInput, match=refusal):
        read(data, **options)


def test_one_clear_date_decides_the_order_for_the_whole_file():
    def first(last, **options):
        return iso(events(f"message,time\na,01/02/2027 10:00\nb,{last}\n", **options)[0].occurred_at)

    assert first("13/02/2027") == first("01/02/2027", date_order="day-first") == "2027-02-01T10:00:00Z"
    assert first("02/13/2027") == "2027-01-02T10:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-31 14:05", "2027-01-31T13:05:00Z", "2027/1/31 14:05:00", "31.01.2027 14:05", "31/1/27 2:05 PM"),
        *("31-Jan-2027 14:05", "January 31, 2027 at 2:05 p.m.", "Sun, 31 Jan 2027 13:05:00 GMT", "46418.58680556"),
        *("2027-01-31 08:05:00 -0500", "2027-01-31 13:05 UTC", "1801400700", "1801400700000", 1801400700),
    ],
)
def test_times_are_read_as_they_are_commonly_spelt(text):
    assert read_time(text, ZoneInfo("Europe/Oslo"), "day-first") == (datetime(2027, 1, 31, 13, 5, tzinfo=UTC), False)


def test_a_date_alone_is_the_end_of_that_day_in_the_zone_and_its_rows_share_an_attempt():
    one, two, later = events("message,time\na,2027-01-02\nb,2027-01-02\nc,2027-01-03\n", timezone="America/New_York")
    assert iso(one.occurred_at) == "2027-01-03T04:59:59.999999Z"
    assert one.attempt_id == two.attempt_id != later.attempt_id


def test_a_rejected_rows_own_columns_do_not_pass_for_fields_of_the_event():
    (event,) = events("code,type,time,origin,message,error\nA1,success,2020-01-01,JFK,Hello,Too long\n")
    assert (event.type, event.message, event.occurred_at) == ("error", "Too long", None)
    assert event.record == {"code": "A1", "type": "success", "time": "2020-01-01", "origin": "JFK", "message": "Hello"}
    assert errors("id,type,origin,message\n1,Invoice,JFK,x\n") == [
        ("x", {"id": "1", "type": "Invoice", "origin": "JFK"})
    ]


def test_columns_with_one_name_or_none_keep_their_cells():
    assert errors(",a,a,error\n0,1,2,x\n") == [("x", {"(column 1)": "0", "a": "1", "a (2)": "2"})]


def test_celigo_columns_become_fields_and_never_the_record():
    text = (
        "occurredAt,source,code,message,traceKey,oIndex,retryDataKey,errorId,legacyId,_flowJobId,classification,retryAt\n"
        "12/30/2026 01:08:47 pm,connection,TIMEOUT,Timed out,0071,0,,9001,55,job1,Rate limit\n"
        "12/30/2026 01:09:00 pm,application,X,Refused,,0,k,9002,56,job1,none\n"
    )
    one, two = read(text)
    found = one.event
    assert (found.trace_key, found.event_id, found.run_id, found.classification) == (
        "0071",
        "9001",
        "job1",
        "rate_limit",
    )
    assert (iso(found.occurred_at), found.record, two.event.classification) == ("2026-12-30T13:08:47Z", None, None)
    assert json.loads(two.body)["retryDataKey"] == "k"


def test_a_record_that_is_text_is_refused_as_it_is_over_http():
    (row,) = read('{"message": "m", "record": "seven"}')
    assert row.reason.startswith("record: ")


@settings(max_examples=60)
@given(st.integers(4, len(SAVED["workbook"]) - 1), st.integers(0, 255))
def test_a_damaged_workbook_is_read_whole_or_refused(place, byte):
    data = bytearray(SAVED["workbook"])
    data[place] = byte
    with suppress(InvalidInput):
        assert errors(bytes(data)) == ERRORS


def test_numbers_in_json_keep_every_digit():
    (row,) = read('{"message": "m", "record": {"a": 1.10000000000000000001, "b": 123456789012345678901234567890}}')
    assert b'{"a":1.10000000000000000001,"b":123456789012345678901234567890}' in row.body


@pytest.mark.parametrize("counted", [1, 100])
def test_identical_rows_get_different_ids_and_the_same_ones_each_time(monkeypatch, counted):
    monkeypatch.setattr(stamps, "_MOST_COUNTED", counted)
    first, again = ([event.event_id for event in events("error\na\na\nb\nb\n")] for _ in range(2))
    assert first == again
    assert len(set(first)) == 4


@given(st.text(st.sampled_from("'=+-@ \t\r\n＝a1"), max_size=5))
def test_no_cell_can_start_a_formula_and_each_can_be_had_back(text):
    ((cell, _),) = csv.reader(io.StringIO(csv_bytes([[text], ["x"]]).decode(), newline=""))
    assert cell == guarded(text)
    assert not cell.lstrip(" ").startswith(tuple("=+-@＝")) and not cell.startswith(("\t", "\r"))
    assert unguarded(cell) == text
