"""rq runs jobs whose hashes are native, and then jobs whose hashes are xhashes."""

import redis
from rq import Queue, Retry, Worker
from rq.job import Job
from support import URL, assert_native, assert_xhash, give_deadline, let_expire

connection = redis.Redis.from_url(URL)
queue = Queue(connection=connection)


def enqueue():
    first = queue.enqueue("operator.add", 2, 3, meta={"otp": "123"})
    second = queue.enqueue("operator.mul", 4, 5, depends_on=first)
    failing = queue.enqueue("operator.truediv", 1, 0, retry=Retry(max=1))
    return [first, second, failing]


def work_through(jobs):
    worker = Worker([queue], connection=connection)
    worker.work(burst=True)
    first, second, failing = Job.fetch_many([job.id for job in jobs], connection)
    assert (first.return_value(), second.return_value()) == (5, 20)
    assert first.meta == {"otp": "123"}
    assert failing.is_failed and failing.retries_left == 0
    assert "ZeroDivisionError" in failing.latest_result().exc_string
    assert failing.id in queue.failed_job_registry
    # rq puts a TTL on the key of a finished job.
    assert connection.ttl(first.key) > 0


jobs = enqueue()
work_through(jobs)
assert_native(*(job.key for job in jobs))

jobs = enqueue()
for job in jobs:
    give_deadline(job.key, "data")
work_through(jobs)
assert_xhash(*(job.key for job in jobs))

first = jobs[0]
let_expire(first.key, "meta")
assert Job.fetch(first.id, connection).meta == {}
first.delete()
assert not Job.exists(first.id, connection)
