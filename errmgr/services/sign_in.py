"""Checks passwords and sessions."""

import math
import secrets
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from errmgr.domain.problems import InvalidInput, Problem
from errmgr.domain.text import digest, printable
from errmgr.domain.times import DAY, MINUTE, SECOND
from errmgr.services.context import Context
from errmgr.services.users import User, set_password, user_of
from errmgr.store import accounts

FREE_TRIES_FOR_A_NAME = 3
FREE_TRIES_FOR_AN_ADDRESS = 30
LONGEST_WAIT = 5 * MINUTE


class TooManyTries(Problem):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many failed sign-ins. Try again in {seconds} second{'s' * (seconds != 1)}.")
        self.seconds = seconds


def sign_in(ctx: Context, name: str, password: str, address: str) -> User:
    """After a few failures, each further one doubles the wait, for that name and for that network address."""
    name, now = printable(" ".join(name.split())), ctx.clock()
    by_name, by_address = digest("name", name.casefold()), digest("address", address)
    # The try counts as failed before it is checked, so that tries sent all at once cannot outrun the count.
    with ctx.database.change() as conn:
        accounts.forget_failures(conn, now - DAY)
        for subject, free in ((by_name, FREE_TRIES_FOR_A_NAME), (by_address, FREE_TRIES_FOR_AN_ADDRESS)):
            count, last_at = accounts.failures(conn, subject)
            if count >= free and (wait := last_at + min(SECOND << min(count - free + 1, 20), LONGEST_WAIT) - now) > 0:
                raise TooManyTries(math.ceil(wait / SECOND))
            accounts.set_failures(conn, subject, count + 1, now)
        user = accounts.user_by_name(conn, name)
    # An unknown name takes as long as a wrong password, so the time gives no name away.
    matches = check_password_hash((user and user.password_hash) or _decoy(), printable(password))
    if not (user and matches):
        raise InvalidInput("password", "the name or the password is wrong")
    with ctx.database.change() as conn:
        accounts.set_failures(conn, by_name, 0, now)
        accounts.set_failures(conn, by_address, accounts.failures(conn, by_address)[0] - 1, now)
    return user_of(user)


def change_password(ctx: Context, user: User, current: str, new: str, address: str) -> None:
    """The current password is checked as a sign-in is, so that guessing it from an open session is as slow."""
    try:
        sign_in(ctx, user.name, current, address)
    except InvalidInput:
        raise InvalidInput("current password", "is wrong") from None
    set_password(ctx, user.id, new)


@cache
def _decoy() -> str:
    return generate_password_hash(secrets.token_hex())


def session_id(ctx: Context, user_id: int) -> str:
    """What a session cookie holds. It stops working when the password changes or the user signs out."""
    with ctx.database.read() as conn:
        user = accounts.user_by_id(conn, user_id)
    return f"{user_id}:{user.session_stamp if user else ''}"


def session_user(ctx: Context, session: str) -> User | None:
    user_id, _, stamp = session.partition(":")
    with ctx.database.read() as conn:
        user = accounts.user_by_id(conn, int(user_id))
    return user_of(user) if user and secrets.compare_digest(user.session_stamp, stamp) else None


def sign_out(ctx: Context, user_id: int) -> None:
    """Ends all the user's sessions, because a cookie that was copied cannot be called back."""
    with ctx.database.write() as conn:
        accounts.change_user(conn, user_id, session_stamp=secrets.token_hex(16))
