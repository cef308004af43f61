"""redis-py's own hash methods, on keys under native-names.

Usage: redis_py.py PORT PROTOCOL [cluster]
It logs in with XHASH_USER and XHASH_PASSWORD, if they are set.
"""

import os
import sys

import redis
from redis.commands.core import HashDataPersistOptions

FAR = 4_000_000_000

port, protocol = map(int, sys.argv[1:3])
connect = redis.RedisCluster if "cluster" in sys.argv else redis.Redis
login = {"username": os.getenv("XHASH_USER"), "password": os.getenv("XHASH_PASSWORD")}
client = connect("127.0.0.1", port, protocol=protocol, decode_responses=True, **login)

# The test has made user:old, a native hash.
for key in ["user:old", "user:new"]:
    client.hset(key, "name", "ada")
    assert client.hgetall(key) == {"name": "ada"}
    assert client.httl(key, "name", "missing") == [-1, -2]

    assert client.hsetex(key, mapping={"otp": "123", "token": "abc"}, ex=1000) == 1
    only_new = HashDataPersistOptions.FNX
    assert client.hsetex(key, "otp", "456", data_persist_option=only_new) == 0
    assert 0 < client.httl(key, "otp")[0] <= 1000
    assert client.hgetex(key, "token", "missing", ex=5000) == ["abc", None]
    assert client.hpttl(key, "token")[0] > 1_000_000
    assert client.hexpire(key, 2000, "otp", "name", gt=True) == [1, 0]
    assert client.hexpireat(key, FAR, "otp") == [1]
    assert client.hexpiretime(key, "otp") == [FAR]
    assert client.hpexpireat(key, FAR * 1000 + 1, "otp") == [1]
    assert client.hpexpiretime(key, "otp") == [FAR * 1000 + 1]
    assert client.hpersist(key, "token", "name") == [1, -1]
    assert dict(client.hscan_iter(key)) == {"name": "ada", "otp": "123", "token": "abc"}

    with client.pipeline(transaction=True) as pipeline:
        pipeline.hgetdel(key, "otp").hgetdel(key, "otp")
        assert pipeline.execute() == [["123"], [None]]
    assert client.hincrbyfloat(key, "score", 1.5) == 1.5

    # The test waits for the key to go.
    assert client.hpexpire(key, 50, "name", "token", "score") == [1, 1, 1]
