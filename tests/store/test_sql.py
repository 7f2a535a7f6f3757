from hypothesis import example, given, settings
from hypothesis import strategies as st
from sqlalchemy import BigInteger, Column, MetaData, Table, Text, select

from errmgr.store import sql

things = Table("things", MetaData(), Column("id", BigInteger, primary_key=True), Column("name", Text))
texts = st.text(
    st.sampled_from("{}[],\"\\' \n\t%aé😀\x7f\u2028") | st.characters(codec="utf-8", exclude_characters="\0")
)
ids = st.integers(-(2**63), 2**63 - 1)


def test_values_in_bulk_reach_the_database_as_they_are(ctx):
    with ctx.database.write() as conn:
        things.create(conn)

        @settings(max_examples=60)
        @given(st.dictionaries(ids, texts, min_size=1, max_size=5))
        @example(dict(enumerate(["NULL", "null", "", " ", "a,b", "{a}", "[1:2]={a,b}", "%s"])))
        def check(names):
            conn.execute(things.delete())
            sql.insert_rows(conn, things, {"id": list(names)})
            sql.update_rows(conn, things, ["name"], list(names.items()))
            assert dict(conn.execute(select(things)).all()) == names
            for column, values in ((things.c.id, names), (things.c.name, names.values())):
                found = sql.fetch_ids(conn, select(things.c.id).where(sql.among(conn, column, values)))
                assert sorted(found) == sorted(names)
                assert sql.fetch_ids(conn, select(things.c.id).where(sql.among(conn, column, []))) == []
            assert dict(conn.execute(select(sql.given(conn, list(things.c), list(names.items())))).all()) == names
            sql.update_rows(conn, things, ["name"], [(id_, None) for id_ in names])
            assert set(conn.scalars(select(things.c.name))) == {None}

        check()
        things.drop(conn)
