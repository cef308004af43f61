"""redis-py's own hash and set methods. Usage: redis_py.py [cluster] [sets]"""

import sys

import redis
from redis.commands.core import HashDataPersistOptions
from support import URL

FAR = 4_000_000_000

is_cluster = "cluster" in sys.argv


def speaks_resp3(client):
    return client.get_connection_kwargs().get("protocol") != 2


def plant_native(client, key):
    """The first name is outside the prefixes of native-names."""
    client.hset(f"{{{key}}}", "name", "ada")
    client.rename(f"{{{key}}}", key)
    assert client.execute_command("XHTYPE", key) == b"hash"


def check_reads(client, key, fields):
    assert client.hgetall(key) == fields
    assert sorted(client.hkeys(key)) == sorted(fields)
    assert dict(client.hscan_iter(key)) == fields
    assert client.httl(key, "name", "missing") == [-1, -2]
    for is_transaction in [False, True]:
        with client.pipeline(transaction=is_transaction) as pipeline:
            pipeline.hgetall(key).hlen(key).httl(key, "name")
            everything, *rest = pipeline.execute()
        assert rest == [len(fields), [-1]]
        if is_transaction and is_cluster and not speaks_resp3(client):
            # Here redis-py leaves the reply as a list, whatever the server.
            everything = dict(zip(everything[::2], everything[1::2], strict=True))
        assert everything == fields


def exercise(client, key):
    client.hset(key, "name", "ada")
    check_reads(client, key, {b"name": b"ada"})

    assert client.hsetex(key, mapping={"otp": "123", "token": "abc"}, ex=1000) == 1
    assert client.execute_command("XHTYPE", key) == b"xhash-ttl"
    check_reads(client, key, {b"name": b"ada", b"otp": b"123", b"token": b"abc"})

    only_new = HashDataPersistOptions.FNX
    assert client.hsetex(key, "otp", "456", data_persist_option=only_new) == 0
    assert 0 < client.httl(key, "otp")[0] <= 1000
    assert client.hgetex(key, "token", "missing", ex=5000) == [b"abc", None]
    assert client.hpttl(key, "token")[0] > 1_000_000
    assert client.hexpire(key, 2000, "otp", "name", gt=True) == [1, 0]
    assert client.hexpireat(key, FAR, "otp") == [1]
    assert client.hexpiretime(key, "otp") == [FAR]
    assert client.hpexpireat(key, FAR * 1000 + 1, "otp") == [1]
    assert client.hpexpiretime(key, "otp") == [FAR * 1000 + 1]
    assert client.hpersist(key, "token", "name") == [1, -1]

    with client.pipeline(transaction=True) as pipeline:
        pipeline.hgetdel(key, "otp").hgetdel(key, "otp")
        assert pipeline.execute() == [[b"123"], [None]]
    assert client.hincrbyfloat(key, "score", 1.5) == 1.5

    # The test waits for the key to go.
    assert client.hpexpire(key, 50, "name", "token", "score") == [1, 1, 1]


def exercise_set(client, key):
    other = f"{{{key}}}other"
    assert client.sadd(key, "a") == 1
    assert client.execute_command("XHTYPE", key) == b"set"
    assert client.saddex(key, "b", "c", ex=1000) == 1
    assert client.execute_command("XHTYPE", key) == b"xhash-set"
    assert client.type(key) == b"set"
    assert client.smembers(key) == {b"a", b"b", b"c"}
    assert client.sexpire(key, 2000, "a", "b", "missing", gt=True) == [0, 1, -2]
    assert 1000 < client.sttl(key, "b")[0] <= 2000
    assert client.sadd(other, "b", "z") == 2
    assert client.sinter(key, other) == {b"b"}
    assert client.sintercard(2, [other, key]) == 1
    assert client.delete(other) == 1
    assert client.spexpire(key, 50, "a", "b", "c") == [1, 1, 1]


kind = redis.RedisCluster if is_cluster else redis.Redis
# The default is RESP3.
for name, options in [("default", {}), ("resp2", {"protocol": 2})]:
    with kind.from_url(URL, **options) as client:
        plant_native(client, f"user:{name}:old")
        exercise(client, f"user:{name}:old")
        exercise(client, f"user:{name}:new")
        if "sets" in sys.argv:
            exercise_set(client, f"user:{name}:set")
