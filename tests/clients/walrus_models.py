"""walrus's models, which it orders by SORT, before and after their hashes become xhashes."""

from support import URL, assert_native, assert_xhash, give_deadline, let_expire
from walrus import Database, IntegerField, Model, TextField


class Person(Model):
    __database__ = Database.from_url(URL)
    name = TextField(primary_key=True)
    age = IntegerField(index=True)
    city = TextField()


# Each field gives another order, and the ages give yet another if they are compared as texts.
ada, bo, cy = (
    Person.create(name=name, age=age, city=city).get_hash_id()
    for name, age, city in [("ada", 100, "Oslo"), ("bo", 9, "Rome"), ("cy", 30, "Lima")]
)


def names(expression=None, *, order_by):
    return [person.name for person in Person.query(expression, order_by=order_by)]


def check_orders():
    assert names(order_by=Person.age) == ["bo", "cy", "ada"]
    assert names(order_by=Person.age.desc()) == ["ada", "cy", "bo"]
    assert names(order_by=Person.city) == ["cy", "ada", "bo"]
    assert names(Person.age > 10, order_by=Person.age) == ["cy", "ada"]


check_orders()
assert_native(ada, bo, cy)

for key in ada, bo, cy:
    give_deadline(key, "city")
    check_orders()

assert Person.load("bo").incr(Person.age, 41) == 50
assert names(order_by=Person.age) == ["cy", "bo", "ada"]
assert_xhash(ada, bo, cy)

let_expire(bo, "city")
assert names(order_by=Person.city) == ["bo", "cy", "ada"]

# A save deletes the key and writes it again, so the deadlines go.
Person.load("ada").save()
assert_native(ada)
assert names(order_by=Person.city) == ["bo", "cy", "ada"]
