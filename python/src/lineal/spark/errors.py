"""The exceptions of `pyspark.errors`."""

__all__ = [
    "AnalysisException",
    "IllegalArgumentException",
    "ParseException",
    "PySparkAttributeError",
    "PySparkException",
    "PySparkNotImplementedError",
    "PySparkRuntimeError",
    "PySparkTypeError",
    "PySparkValueError",
    "PythonException",
    "SparkRuntimeException",
    "TempTableAlreadyExistsException",
]


class PySparkException(Exception):
    @property
    def desc(self) -> str:
        return str(self)


class AnalysisException(PySparkException):
    """The engine could not plan an operation."""


# The engine does not tell errors of syntax from other errors in planning.
ParseException = AnalysisException


class TempTableAlreadyExistsException(AnalysisException): ...


class SparkRuntimeException(PySparkException):
    """The engine failed while it computed rows."""


class PythonException(PySparkException):
    """A UDF failed."""


class IllegalArgumentException(PySparkException): ...


class PySparkAttributeError(PySparkException, AttributeError): ...


class PySparkNotImplementedError(PySparkException, NotImplementedError): ...


class PySparkRuntimeError(PySparkException, RuntimeError): ...


class PySparkTypeError(PySparkException, TypeError): ...


class PySparkValueError(PySparkException, ValueError): ...


class UnsupportedAttributeError(PySparkNotImplementedError, PySparkAttributeError):
    """Also an `AttributeError`, so that `hasattr` gives an answer."""


def unsupported(what: str) -> PySparkNotImplementedError:
    return PySparkNotImplementedError(f"{what} is not supported by Lineal")


def unsupported_attribute(owner: str, name: str) -> AttributeError:
    return UnsupportedAttributeError(f"`{owner}.{name}` is not supported by Lineal")


def wrong_type(what: str, expected: str, found: object) -> PySparkTypeError:
    return PySparkTypeError(f"{what} must be {expected}, not {type(found).__name__}")


class Partial:
    """A class of which Spark's has more members."""

    def __getattr__(self, name: str) -> object:
        raise unsupported_attribute(type(self).__name__, name)
