"""The two classes that a program uses, which pass calls on to a client or a pipeline."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

import redis
import redis.asyncio

from ._arguments import Key
from ._call import Awaiting, Blocking, Call
from ._hashes import HashCommands
from ._nodes import AsyncNodes, BlockingNodes
from ._replies import Expiration, S, same
from ._sets import SetCommands
from ._worker import Worker

_PIPELINES = (redis.client.Pipeline, redis.cluster.ClusterPipeline)
_ASYNC_PIPELINES = (redis.asyncio.client.Pipeline, redis.asyncio.cluster.ClusterPipeline)


class XHash(HashCommands[S], SetCommands[S], Blocking):
    """The xhash commands, on a `redis.Redis`, a `redis.RedisCluster` or a pipeline of either.

    For a type checker, it is an `XHash[str]` with `decode_responses`, and an `XHash[bytes]` without.
    """

    def __init__(self, client: redis.Redis | redis.RedisCluster) -> None:
        if not isinstance(client, (redis.Redis, redis.RedisCluster)):
            raise TypeError("XHash takes a blocking client or pipeline; for asyncio use AsyncXHash")
        self.client = client

    def _run(self, call: Call[Any]) -> Any:
        reply = _send(self.client, call)
        return reply if reply is self.client else call.shape(reply)

    def expirations(
        self,
        stream: Key,
        group: Key,
        *,
        consumer: Key = "xhash",
        claim_after: float = 10,
        batch: int = 10,
        idle_timeout: float | None = None,
    ) -> Generator[Expiration[S], None, None]:
        """Yields the entries of an expiry stream from all nodes and slots, at least once.

        An entry is acknowledged when the next is asked for. One that is not comes again, to some
        worker of the group, after `claim_after` seconds. `batch` entries are taken at a time. The
        iteration ends only when there has been nothing to do for `idle_timeout` seconds.
        """
        _refuse_pipeline(self.client)
        nodes = BlockingNodes(self.client)
        return nodes.drive(Worker(nodes, stream, group, consumer, claim_after, batch, idle_timeout))


class AsyncXHash(HashCommands[S], SetCommands[S], Awaiting):
    """`XHash` for the clients and pipelines of `redis.asyncio`."""

    def __init__(
        self,
        client: redis.asyncio.Redis
        | redis.asyncio.RedisCluster
        | redis.asyncio.cluster.ClusterPipeline,
    ) -> None:
        clients = (redis.asyncio.Redis, redis.asyncio.RedisCluster)
        if not isinstance(client, clients + _ASYNC_PIPELINES):
            raise TypeError("AsyncXHash takes a client or pipeline of redis.asyncio")
        self.client = client

    def _run(self, call: Call[Any]) -> Any:
        if not isinstance(self.client, _ASYNC_PIPELINES):
            return self._run_now(call)
        reply = _send(self.client, call)
        return _Queued() if reply is self.client else _shaped(reply, call)

    async def _run_now(self, call: Call[Any]) -> Any:
        if isinstance(self.client, redis.asyncio.RedisCluster):
            # A client that has yet to read the topology would pick a node at random.
            await self.client.initialize()
        return call.shape(await _send(self.client, call))

    def expirations(
        self,
        stream: Key,
        group: Key,
        *,
        consumer: Key = "xhash",
        claim_after: float = 10,
        batch: int = 10,
        idle_timeout: float | None = None,
    ) -> AsyncGenerator[Expiration[S], None]:
        """`XHash.expirations`, for `async for`."""
        _refuse_pipeline(self.client)
        nodes = AsyncNodes(self.client)
        return nodes.drive(Worker(nodes, stream, group, consumer, claim_after, batch, idle_timeout))


class _Queued:
    """Need not be awaited, but may be. Awaiting a cluster pipeline itself could empty it."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


async def _shaped(reply: Any, call: Call[Any]) -> Any:
    return call.shape(await reply)


def _refuse_pipeline(client: object) -> None:
    if isinstance(client, _PIPELINES + _ASYNC_PIPELINES):
        raise TypeError("expirations need a client, not a pipeline")


def _send(client: Any, call: Call[Any]) -> Any:
    if call.name == "XSINTERCARD":
        _route_by_first_key(client)
    if not isinstance(client, _PIPELINES + _ASYNC_PIPELINES):
        return client.execute_command(call.name, *call.arguments)
    pipeline: Any = client
    pipeline.set_response_callback(call.name, _shape_in_pipeline)
    return pipeline.execute_command(call.name, *call.arguments, xhash_shape=call.shape)


def _shape_in_pipeline(reply: Any, xhash_shape: Callable[[Any], Any] = same, **_: Any) -> Any:
    """The client shares this callback, so it leaves the reply to a raw `execute_command` alone."""
    return reply if isinstance(reply, Exception) else xhash_shape(reply)


def _route_by_first_key(client: Any) -> None:
    """XSINTERCARD alone has keys that COMMAND cannot place, so a cluster client would ask a node
    for them before each call. The first is enough: the server checks that the rest share its slot.
    """
    parser = getattr(getattr(client, "cluster_client", client), "commands_parser", None)
    if parser is not None and (entry := parser.commands.get("xsintercard")):
        entry.update(flags=["readonly"], first_key_pos=2, last_key_pos=2, step_count=1)
