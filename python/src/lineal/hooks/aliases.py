"""Makes `import pyspark` give `lineal.spark` in this process, whether or not PySpark is installed."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from lineal.spark.errors import unsupported_attribute

# For each module, where its names come from: all that a module of `lineal.spark` exports, or `module.Name`.
_SOURCES = {
    "pyspark": "row.Row context.SparkContext context.StorageLevel",
    "pyspark.errors": "errors",
    "pyspark.sql": "catalog.Catalog column.Column dataframe.DataFrame grouping.GroupedData row.Row"
    " missing.DataFrameNaFunctions reader.DataFrameReader session.SparkSession window",
    "pyspark.sql.column": "column.Column",
    "pyspark.sql.dataframe": "dataframe.DataFrame missing.DataFrameNaFunctions",
    "pyspark.sql.functions": "functions dataframe.DataFrame",
    "pyspark.sql.group": "grouping.GroupedData",
    "pyspark.sql.session": "session.SparkSession",
    "pyspark.sql.types": "types row.Row",
    "pyspark.sql.utils": "errors",
    "pyspark.sql.window": "window",
    "pyspark.storagelevel": "context.StorageLevel",
}


def install() -> None:
    for name in [name for name in sys.modules if _is_pyspark(name)]:
        del sys.modules[name]
    sys.meta_path.insert(0, _Importer())


def _is_pyspark(name: str) -> bool:
    return name.partition(".")[0] == "pyspark"


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not _is_pyspark(name):
            return None
        if name not in _SOURCES:
            raise ImportError(f"`{name}` is not supported by Lineal", name=name)
        # Each is a package, so that `from module import unknown` also ends in the error above.
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Alias(spec.name)

    def exec_module(self, alias: ModuleType) -> None:
        exported: dict[str, object] = {}
        for source in _SOURCES[alias.__name__].split():
            module_name, _, name = source.partition(".")
            module = import_module(f"lineal.spark.{module_name}")
            exported |= {each: getattr(module, each) for each in ([name] if name else module.__all__)}
        vars(alias).update(exported, __all__=list(exported))
        if alias.__name__ == "pyspark":
            vars(alias)["__version__"] = import_module("lineal.spark").VERSION


class _Alias(ModuleType):
    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if path in _SOURCES:
            return import_module(path)
        raise unsupported_attribute(self.__name__, name)
