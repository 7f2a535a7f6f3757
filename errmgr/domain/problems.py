"""Refusals. The API, the pages and the commands all show their message as it is."""


class Problem(Exception):
    """Something that the caller can put right."""


class InvalidInput(Problem):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


class TooLarge(InvalidInput):
    """The input is past a stated limit."""


class NotFound(Problem):
    pass


class Missing(NotFound):
    """For the things that expire, to which links may outlive them."""

    def __init__(self, thing: str, id_: int) -> None:
        super().__init__(f"There is no {thing} with the id {id_}. It may have expired or been erased.")


class NotAllowed(Problem):
    """The caller's role is enough for the route, but not for what this request would do."""


class Overloaded(Problem):
    """Too much is waiting. The same call will work once workers have caught up."""


class Unavailable(Exception):
    """The store cannot be used just now. The same call may work later."""
