"""What the Python scripts share. REDIS_URL names the test's server."""

import os
import time

import redis

URL = os.environ["REDIS_URL"]

_server = redis.Redis.from_url(URL, decode_responses=True)


def assert_native(*keys):
    assert keys
    for key in keys:
        assert _server.execute_command("XHTYPE", key) == "hash", key


def assert_xhash(*keys):
    assert keys
    for key in keys:
        assert _server.execute_command("XHTYPE", key) == "xhash-ttl", key


def give_deadline(key, field):
    """Turns a native hash into an xhash, with a deadline that the test never reaches."""
    assert_native(key)
    assert _server.hexpire(key, 10_000, field) == [1]
    assert_xhash(key)


def _reclaimed_fields():
    return _server.info("xhash")["xhash_expired_fields"]


def let_expire(key, field):
    """Waits for the reclaim too: like native expiry, it aborts a transaction that watches the key."""
    before = _reclaimed_fields()
    assert _server.hpexpire(key, 1, field) == [1]
    while _reclaimed_fields() == before:
        time.sleep(0.001)
    assert not _server.hexists(key, field)
    assert_xhash(key)
