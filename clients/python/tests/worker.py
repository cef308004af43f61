"""Prints each expiration. The first time it sees a `hold` field, it waits for a line of input."""

import asyncio
import logging
import sys

import redis.asyncio
from support import connect
from xhash import AsyncXHash, XHash

kind = sys.argv[1]
held = set()
logging.getLogger("xhash").setLevel(logging.ERROR)


def handle(entry):
    print(entry.key, entry.field, flush=True)
    if entry.field.startswith("hold") and entry.field not in held:
        held.add(entry.field)
        sys.stdin.readline()


async def run_async():
    client = connect(redis.asyncio, decode_responses=True)
    async for entry in AsyncXHash(client).expirations("expired", kind, claim_after=0.2):
        handle(entry)


if kind == "asyncio":
    asyncio.run(run_async())
else:
    for entry in XHash(connect(decode_responses=True)).expirations(
        "expired", kind, claim_after=0.2
    ):
        handle(entry)
