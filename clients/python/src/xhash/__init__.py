"""The commands of the xhash module for redis-py, and an iterator over expirations."""

from ._client import AsyncXHash, XHash
from ._replies import Evicted, Expiration, Increment, Replaced, Spend, TimedField

__all__ = [
    "AsyncXHash",
    "Evicted",
    "Expiration",
    "Increment",
    "Replaced",
    "Spend",
    "TimedField",
    "XHash",
]
