"""Hides credentials in what people read. The stored event keeps them, for retries."""

from errmgr.domain.masking.names import holds_credential, is_credential
from errmgr.domain.masking.restoring import unmask, unmask_body
from errmgr.domain.masking.texts import MASK, mask_text
from errmgr.domain.masking.values import mask, mask_body, mask_message, stand_in

__all__ = [
    "MASK",
    "holds_credential",
    "is_credential",
    "mask",
    "mask_body",
    "mask_message",
    "mask_text",
    "stand_in",
    "unmask",
    "unmask_body",
]
