"""pottery's dict and counter, before and after their hashes become xhashes."""

import redis
from pottery import RedisCounter, RedisDict
from support import URL, assert_xhash, give_deadline, let_expire

connection = redis.Redis.from_url(URL)
phones = RedisDict({"ada": 1, "bo": [2]}, redis=connection, key="phones")
letters = RedisCounter("aab", redis=connection, key="letters")


def change_and_restore():
    phones.update(cy=3)
    assert phones.to_dict() == dict(phones) == {"ada": 1, "bo": [2], "cy": 3}
    assert phones.pop("cy") == 3
    assert len(phones) == 2 and "cy" not in phones

    letters.update({"b": 2})
    assert letters.most_common() == [("b", 3), ("a", 2)]
    letters.subtract({"b": 2})


change_and_restore()

# It stores names as JSON.
give_deadline("phones", '"ada"')
give_deadline("letters", '"a"')
change_and_restore()
assert_xhash("phones", "letters")

let_expire("phones", '"ada"')
assert phones == {"bo": [2]}
