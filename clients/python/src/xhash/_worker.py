"""The algorithm behind `expirations`, written once for blocking and asyncio clients.

It is a generator. It yields each expiration, and what each call to its nodes returns; the driver
sends that back, awaited if need be.
"""

from __future__ import annotations

import logging
from collections.abc import Generator
from time import monotonic
from typing import TYPE_CHECKING, Any

from redis import exceptions

from ._arguments import Key, Value
from ._replies import Expiration, mapping

if TYPE_CHECKING:
    from ._nodes import AsyncNodes, BlockingNodes

Steps = Generator[Any, Any, Any]

BLOCK_SECONDS = 30
REFRESH_SECONDS = 30
RETRY_SECONDS = 0.5

log = logging.getLogger("xhash")

_UNREACHABLE = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.ReadOnlyError)
_PASSING = (
    *_UNREACHABLE,
    exceptions.AskError,
    exceptions.ClusterDownError,
    exceptions.OutOfMemoryError,
    exceptions.RedisClusterException,
    exceptions.TryAgainError,
)
_PASSING_CODES = ("BUSY ", "MISCONF ", "NOGROUP ", "NOREPLICAS ", "UNBLOCKED ")
_REFUSALS = (exceptions.AuthenticationError, exceptions.NoPermissionError)
_ERRORS = (exceptions.RedisError, exceptions.RedisClusterException)


def _will_pass(error: Exception) -> bool:
    """Whether trying again can help, as it cannot with a wrong password or a wrong stream name."""
    if isinstance(error, _REFUSALS) or isinstance(error.__cause__, _REFUSALS):
        return False
    return isinstance(error, _PASSING) or str(error).startswith(_PASSING_CODES)


class Worker:
    def __init__(
        self,
        nodes: BlockingNodes | AsyncNodes,
        stream: Key,
        group: Key,
        consumer: Key,
        claim_after: float,
        batch: int,
        idle_timeout: float | None,
    ) -> None:
        if not claim_after > 0 or batch < 1 or (idle_timeout is not None and not idle_timeout > 0):
            raise ValueError("claim_after, batch and idle_timeout must be above zero")
        self.nodes = nodes
        self.stream = bytes(nodes.encoder.encode(stream))
        self.group = group
        self.consumer = consumer
        self.claim_after_ms = round(claim_after * 1000)
        self.batch = batch
        self.idle_timeout = float("inf") if idle_timeout is None else idle_timeout
        self.cursors: dict[str, bytes] = {}
        """The XHSTREAMS cursor of each primary."""
        self.resting: dict[str, float] = {}
        """When to try a node again that has failed."""
        self.visits: dict[bytes, float] = {}
        """When to read each stream that may have new or pending entries."""
        self.moved: dict[bytes, str] = {}
        """Where MOVED has said a stream is. The node that gives the topology may not know yet."""
        self.refresh_at = 0.0
        self.has_failed = False

    def run(self) -> Steps:
        # The first visit creates the group where `xhash watch --trim` looks for groups to spare.
        self.visits[self.stream + b":{0}" if self.nodes.is_cluster else self.stream] = 0
        busy_at = monotonic()
        while True:
            if monotonic() >= self.refresh_at:
                yield from self.refresh()
            for stream in [stream for stream, due in self.visits.items() if due <= monotonic()]:
                yield from self.visit(stream)
                busy_at = monotonic()
            yield from self.listen()

            deaf = [node for node in self.cursors if node not in self.nodes.waits]
            times = [*self.visits.values(), *(self.resting[node] for node in deaf)]
            end = float("inf") if times else busy_at + self.idle_timeout
            yield self.nodes.wait(max(0, min(self.refresh_at, end, *times) - monotonic()))
            if (yield from self.take_news()):
                busy_at = monotonic()
            elif monotonic() >= end:
                return

    def refresh(self) -> Steps:
        self.refresh_at = float("inf")
        try:
            is_due = self.has_failed or (yield from self.primaries_have_changed())
            primaries = (yield self.nodes.refresh()) if is_due else list(self.cursors)
        except _ERRORS as error:
            yield from self.recover(error, None)
            return
        self.refresh_at, self.has_failed = monotonic() + REFRESH_SECONDS, False
        for node in self.cursors.keys() - primaries:
            yield self.nodes.drop(node)
        self.cursors = {node: self.cursors.get(node, b"0") for node in primaries}

    def primaries_have_changed(self) -> Steps:
        """Cheaper than a refresh of the client, which makes its pooled connections reconnect."""
        if not self.cursors or not self.nodes.is_cluster:
            return True
        ranges = yield from self.send(next(iter(self.cursors)), "CLUSTER", "SLOTS")
        primaries = {f"{(host or b'').decode()}:{port}" for _, _, (host, port, *_), *_ in ranges}
        return primaries != self.cursors.keys()

    def recover(self, error: Exception, node: str | None) -> Steps:
        if not _will_pass(error):
            raise error
        self.has_failed = True
        # One cause can fail thousands of streams, so only the first error before a refresh counts.
        if self.refresh_at > monotonic() + RETRY_SECONDS:
            log.warning("Will try again after %s: %s", type(error).__name__, error)
            self.refresh_at = monotonic() + RETRY_SECONDS
        if node is not None:
            yield self.nodes.drop(node)
            self.resting[node] = monotonic() + RETRY_SECONDS

    def listen(self) -> Steps:
        for node, cursor in self.cursors.items():
            if node not in self.nodes.waits and self.resting.get(node, 0) <= monotonic():
                words = ("XHSTREAMS", self.stream, cursor, "BLOCK", BLOCK_SECONDS * 1000)
                try:
                    yield self.nodes.start_wait(node, *words)
                except _ERRORS as error:
                    yield from self.recover(error, node)

    def take_news(self) -> Steps:
        """Returns whether there was any, good or bad."""
        has_news = False
        for node in [node for node, wait in self.nodes.waits.items() if wait.done()]:
            try:
                cursor, streams = self.nodes.waits.pop(node).result()
            except _ERRORS as error:
                has_news = True
                yield from self.recover(error, node)
            else:
                has_news |= bool(streams)
                self.cursors[node] = cursor
                self.visits.update(dict.fromkeys(streams, 0))
        return has_news

    def visit(self, stream: bytes) -> Steps:
        """Handles one batch, so that a busy stream cannot starve the others."""
        node = None
        try:
            node = self.moved.pop(stream, None)
            if node is None or node not in self.cursors:
                node = self.nodes.owner(stream)
            if self.resting.get(node, 0) > monotonic():
                self.visits[stream] = self.resting[node]
                return
            entries = yield from self.read(node, stream)
            for entry_id, fields in entries:
                yield from self.deliver(node, stream, entry_id, fields)
            if len(entries) < self.batch:
                yield from self.claim(node, stream)
        except _ERRORS as error:
            yield from self.recover(error, node if isinstance(error, _UNREACHABLE) else None)
            self.visits[stream] = monotonic() + RETRY_SECONDS
            if isinstance(error, exceptions.MovedError):
                self.moved[stream] = f"{error.host}:{error.port}"

    def read(self, node: str, stream: bytes) -> Steps:
        words = ("XREADGROUP", "GROUP", self.group, self.consumer, "COUNT", self.batch)
        try:
            reply = yield from self.send(node, *words, "STREAMS", stream, ">")
        except exceptions.ResponseError as error:
            if not str(error).startswith("NOGROUP "):
                raise
            yield from self.create_group(node, stream)
            reply = yield from self.send(node, *words, "STREAMS", stream, ">")
        return dict(reply or {}).get(stream, [])

    def create_group(self, node: str, stream: bytes) -> Steps:
        try:
            yield from self.send(node, "XGROUP", "CREATE", stream, self.group, 0, "MKSTREAM")
        except exceptions.ResponseError as error:
            if not str(error).startswith("BUSYGROUP "):
                raise

    def claim(self, node: str, stream: bytes) -> Steps:
        """Takes over what a worker has held for too long, and plans the next visit."""
        pending = yield from self.send(node, "XPENDING", stream, self.group, "-", "+", self.batch)
        if not pending:
            del self.visits[stream]
            return
        longest_idle = max(idle for _, _, idle, _ in pending)
        self.visits[stream] = monotonic() + (self.claim_after_ms - longest_idle) / 1000
        words = ("XCLAIM", stream, self.group, self.consumer, self.claim_after_ms)
        for entry_id, _, idle, _ in pending:
            # One at a time, since Redis 6 replies to a trimmed entry with a nil that has no id.
            if idle >= self.claim_after_ms:
                for entry in (yield from self.send(node, *words, entry_id)):
                    yield from self.deliver(node, stream, entry_id, entry and entry[1])

    def deliver(self, node: str, stream: bytes, entry_id: bytes, fields: Any) -> Steps:
        entry = mapping(fields or [])
        if b"key" in entry and entry.get(b"deadline", b"").isdigit():
            yield Expiration(
                key=self.decode(entry[b"key"]),
                field=self.decode(entry.get(b"field")),
                value=self.decode(entry.get(b"value")),
                member=self.decode(entry.get(b"member")),
                deadline=int(entry[b"deadline"]),
                stream=self.decode(stream),
                id=entry_id.decode(),
            )
        elif entry:
            log.warning("Skipped %r of %r, which xhash did not write", entry_id, stream)
        yield from self.send(node, "XACK", stream, self.group, entry_id)

    def decode(self, data: bytes | None) -> Any:
        if data is None or not self.nodes.encoder.decode_responses:
            return data
        # An error here would come back with each delivery, and stop every worker in turn.
        return data.decode(self.nodes.encoder.encoding, "surrogateescape")

    def send(self, node: str, *words: Value) -> Steps:
        try:
            return (yield self.nodes.send(node, *words))
        except exceptions.ConnectionError:
            # The server may have closed a connection that was idle while an entry was handled.
            return (yield self.nodes.send(node, *words))
