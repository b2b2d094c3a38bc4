"""A UDF keeps the variables of the moment when it is first applied."""

from textwrap import dedent

from lineal.spark.freezing import freeze


def script(text):
    names = {"__name__": "script", "freeze": freeze}
    exec(dedent(text), names)
    return names


def test_a_loop_variable_keeps_its_value():
    frozen = [freeze(lambda: n) for n in range(3)]  # noqa: B023
    assert [function() for function in frozen] == [0, 1, 2]


def test_globals_are_copied_through_helpers_and_tables_of_them():
    names = script("""
        import math, threading
        rates, lock = {"a": 1.5}, threading.Lock()
        def rate(key): return [rates[k] for k in [key]][0]
        steps = {"rate": rate}
        def convert(key):
            with lock:
                return math.ceil(steps["rate"](key))
        frozen = freeze(convert)
        rates["a"] = 9
    """)
    assert (names["frozen"]("a"), names["convert"]("a")) == (2, 9)


def test_what_a_udf_changes_is_its_own():
    names = script("""
        seen = []
        def count(n):
            seen.append(n)
            return count(n - 1) if n else len(seen)
    """)
    assert (freeze(names["count"])(2), names["seen"]) == (3, [])


def test_a_method_keeps_its_object_as_it_was():
    rates = {"a": 1}

    class Lookup:
        def __init__(self):
            self.rates = rates

        def find(self, key):
            return self.rates[key]

    frozen = freeze(Lookup().find)
    rates["a"] = 2
    assert frozen("a") == 1
