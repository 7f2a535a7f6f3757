"""Causes: what is left of a message once its variable parts are masked, and what kind of failure that is."""

from errmgr.domain.causes.classification import CLASSIFICATIONS, classify
from errmgr.domain.causes.titles import MASK, cause_title, masked_values

__all__ = ["CLASSIFICATIONS", "MASK", "cause_title", "classify", "masked_values"]
