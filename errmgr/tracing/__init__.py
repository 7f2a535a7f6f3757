"""Tracing columns for pipelines that use SQLAlchemy: declare them, fill them in, and resolve data sets in SQL."""

from errmgr.domain.data_sets import Store
from errmgr.domain.problems import InvalidInput as TracingError
from errmgr.tracing.columns import columns, missing_columns, require_columns
from errmgr.tracing.registry import fetch_stores
from errmgr.tracing.stamping import Stamp
from errmgr.tracing.statements import sql

__all__ = ["Stamp", "Store", "TracingError", "columns", "fetch_stores", "missing_columns", "require_columns", "sql"]
