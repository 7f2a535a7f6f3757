"""Use cases, shared by the API, the pages, the tasks and the commands."""
