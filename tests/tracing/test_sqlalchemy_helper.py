import pytest
from click.testing import CliRunner
from sqlalchemy import Column, Integer, MetaData, Table, Text, create_engine, insert, select

from errmgr import tracing
from errmgr.cli import main

AWKWARD = "Kim's :budget'); DROP TABLE ledger; -- 100%"
STORES = [tracing.Store("input", AWKWARD, name="Sheet")]
FIVE = [column.name for column in tracing.columns()]

metadata = MetaData()
sheet = Table("sheet", metadata, Column("PBRowIdentity", Integer), Column("amount", Integer))
staged = Table(
    "staged", metadata, *(Column(c.name, c.type) for c in sheet.c), *(Column(name.lower(), Text) for name in FIVE)
)
ledger = Table("ledger", metadata, Column("Amount", Integer), *tracing.columns())


@pytest.fixture
def url(database_url, tmp_path):
    return database_url or f"sqlite:///{tmp_path}/user.db"


@pytest.fixture
def conn(url):
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    metadata.create_all(engine)
    with engine.connect() as connection:
        yield connection
    engine.dispose()


def test_rows_and_insert_from_select_stamp_alike_and_keep_an_origin(conn):
    stamp = tracing.Stamp(ledger, generator="post", origin="Sheet", data_set="@Object[Sheet].DataSet", stores=STORES)
    conn.execute(insert(sheet).values(PBRowIdentity=0, amount=1))
    conn.execute(insert(staged).values([(7, 2, "old", "First", None, None, "Own"), (8, 3, None, "", None, "Q1", "")]))
    for source in (sheet, select(staged)):
        statement = stamp.insert_from(source, column="Travel")
        assert "DROP" not in str(statement.compile(conn))
        conn.execute(statement)
    for source in (sheet, staged):
        conn.execute(insert(ledger), stamp.rows(conn.execute(select(source)), column="Travel"))
    expected = [
        (1, "post", "Sheet", "0", "Travel", AWKWARD),
        (2, "post", "First", None, None, "Own"),
        (3, "post", "Sheet", "8", "Q1", AWKWARD),
    ]
    assert conn.execute(select(ledger).order_by(ledger.c.Amount)).all() == sorted(expected * 2)


def test_references_in_sql_become_bound_values_and_the_rest_is_left_alone(conn):
    statement = tracing.sql(
        """INSERT INTO ledger ("Amount", "SYS_DataSetID", "SYS_OriginID", "SYS_OriginColumnID") -- it's @Object[x]
        SELECT :amount, @Object[Sheet].DataSet, '@Object[Sheet].DataSet', /* :no */ 'a :b @Object[Sheet].DataSet'""",
        ledger,
        STORES,
    )
    assert "DROP" not in str(statement)
    conn.execute(statement, {"amount": 5})
    assert conn.execute(select(ledger)).all() == [(5, None, AWKWARD, None, "a :b @Object[Sheet].DataSet", AWKWARD)]


def test_refusals_name_the_cause():
    stamp = tracing.Stamp(ledger, generator="post", origin="Sheet")
    for attempt, cause in (
        (lambda: tracing.Stamp(sheet, generator="post", origin="Sheet"), "lacks the tracing columns SYS_Trans"),
        (lambda: tracing.sql("SELECT 1", sheet, STORES), "lacks the tracing columns"),
        (lambda: tracing.sql("SELECT @Object[Nope].DataSet", ledger, STORES), "not a registered store"),
        (lambda: tracing.sql("SELECT @Object[Sheet].Name", ledger, STORES), "not of the form"),
        (lambda: stamp.rows([{"amuont": 1}]), "amuont, which the table ledger lacks"),
    ):
        with pytest.raises(tracing.TracingError, match=cause):
            attempt()


def test_check_store_names_only_the_missing_columns(conn, url, tmp_path):
    def check(*arguments):
        result = CliRunner().invoke(main, ["check-store", *arguments])
        return result.exit_code, [name for name in FIVE if name in result.output], result.output

    conn.exec_driver_sql("CREATE TABLE Partial (SYS_OriginID text, SYS_DataSetID text)")
    conn.commit()
    schema = "main" if conn.dialect.name == "sqlite" else "public"
    assert check(url, "ledger")[:2] == check(url, f"{schema}.STAGED")[:2] == (0, [])
    assert check(url, "Partial")[:2] == (1, ["SYS_TransGeneratorID", "SYS_OriginRowIdentity", "SYS_OriginColumnID"])
    assert check(url, "sheet; DROP TABLE ledger")[0] == 2
    assert "there is no file" in check(f"sqlite:///{tmp_path}/absent.db", "ledger")[2]
    assert not (tmp_path / "absent.db").exists()
