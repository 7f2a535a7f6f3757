import pytest
from sqlalchemy import select

from errmgr.domain.problems import InvalidInput, NotFound
from errmgr.services import sign_in, tokens, users
from errmgr.store import tables

PASSWORD = "correct horse"


def secret(path):
    return path.removeprefix(users.SETUP_PATH)


def set_up(ctx, name="Ada"):
    return users.use_link(ctx, secret(users.new_link(ctx)), name, PASSWORD)


def test_a_link_works_once_and_only_while_it_is_the_newest_and_fresh(ctx):
    older, newer = secret(users.new_link(ctx)), secret(users.new_link(ctx))
    with pytest.raises(InvalidInput, match="at least 8"):
        users.use_link(ctx, newer, "Ada", "short")
    assert users.use_link(ctx, newer, "Ada", PASSWORD).role == "admin"
    expired = secret(users.new_link(ctx, "ada"))
    ctx.clock.advance(86_401)
    for dead in (older, newer, expired):
        with pytest.raises(NotFound, match="used or has expired"):
            users.use_link(ctx, dead, "Other", PASSWORD)


def test_no_secret_is_stored_as_it_is(ctx):
    set_up(ctx)
    secrets = PASSWORD, tokens.create_token(ctx, "ingest", None, "Ada")[1], secret(users.new_link(ctx))
    with ctx.database.read() as conn:
        stored = repr([[tuple(row) for row in conn.execute(select(t))] for t in tables.metadata.sorted_tables])
    assert [text for text in secrets if text in stored] == []


def test_the_last_admin_can_be_neither_removed_nor_demoted(ctx):
    admin = set_up(ctx)
    invited, link = users.invite(ctx, "Bo", "admin", "Ada")
    with pytest.raises(InvalidInput, match="only admin"):
        users.remove_user(ctx, admin.id, "Ada")
    with pytest.raises(InvalidInput, match="only admin"):
        users.set_role(ctx, admin.id, "viewer", "Ada")
    users.use_link(ctx, secret(link), "", PASSWORD)
    users.remove_user(ctx, admin.id, "Bo")
    assert [user.id for user in users.list_users(ctx)] == [invited.id]


def test_names_are_unique_in_any_case_and_never_auto(ctx):
    users.invite(ctx, "Ada L", "viewer", "tests")
    with pytest.raises(InvalidInput, match="already"):
        users.invite(ctx, " ada  l", "viewer", "tests")
    with pytest.raises(InvalidInput, match="errmgr itself"):
        users.invite(ctx, "Auto", "viewer", "tests")
    with pytest.raises(InvalidInput, match="errmgr itself"):
        tokens.create_token(ctx, "operator", "auto", "tests")


def test_failed_sign_ins_double_the_wait_even_for_the_right_password(ctx):
    set_up(ctx)
    waits = []
    for attempt in range(5):
        with pytest.raises(InvalidInput):
            sign_in.sign_in(ctx, "ADA", "wrong", f"address {attempt}")
        if attempt >= 2:
            with pytest.raises(sign_in.TooManyTries) as refused:
                sign_in.sign_in(ctx, "Ada", PASSWORD, "another address")
            waits.append(refused.value.seconds)
            ctx.clock.advance(waits[-1])
    assert waits == [2, 4, 8]
    assert sign_in.sign_in(ctx, "ada", PASSWORD, "here").name == "Ada"


def test_a_new_password_ends_sessions_and_unused_links(ctx):
    admin = set_up(ctx)
    session, link = sign_in.session_id(ctx, admin.id), users.password_link(ctx, admin.id, "Ada")[1]
    with pytest.raises(InvalidInput, match="current password"):
        sign_in.change_password(ctx, admin, "wrong", "another one", "here")
    assert sign_in.session_user(ctx, session) == admin
    sign_in.change_password(ctx, admin, PASSWORD, "another one", "here")
    assert sign_in.session_user(ctx, session) is None
    with pytest.raises(NotFound):
        users.link_user(ctx, secret(link))
