"""`spark.catalog`."""

from lineal.spark import engine
from lineal.spark.errors import AnalysisException, Partial
from lineal.spark.names import view_name
from lineal.spark.reader import DataFrameReader


class Catalog(Partial):
    def dropTempView(self, viewName: str) -> bool:
        return bool(engine.request("view", name=view_name(viewName), frame=None).header["existed"])

    def tableExists(self, tableName: str) -> bool:
        try:
            DataFrameReader().table(tableName)
        except AnalysisException:
            return False
        return True

    def clearCache(self) -> None:
        """A cached frame is let go of when the script no longer refers to it."""
