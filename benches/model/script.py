"""The hooks of the `model` workload. Both engines run this file."""

import re
from typing import Any

from pyspark.sql import Window  # type: ignore[import-not-found]
from pyspark.sql import functions as F
from pyspark.sql.types import StringType  # type: ignore[import-not-found]

CAMPAIGN = re.compile(r"[?&]campaign=(\w+)")


def campaign(url: str | None) -> str:
    found = CAMPAIGN.search(url or "")
    return found[1].lower() if found else "none"


def after_load_orders(df: Any) -> Any:
    paid = df.filter(F.col("status") != "cancelled")
    return paid.withColumn("campaign", F.udf(campaign, StringType())(paid.url)).drop("url")


def after_load_regions(df: Any, spark: Any) -> Any:
    return spark.createDataFrame([(number, f"region {number}", 15 + number) for number in range(10)], df.schema)


def after_all(df: Any) -> Any:
    months = df.groupBy("region", "customer", "month").agg(
        F.count("*").alias("orders"),
        F.countDistinct("campaign").alias("campaigns"),
        F.sum("gross").alias("gross"),
    )
    regions = months.groupBy("region", "month").agg(F.sum("gross").alias("region_gross"))
    history = Window.partitionBy("customer").orderBy("month")
    league = Window.partitionBy("region", "month").orderBy(F.desc("gross"))
    return (
        months.join(regions, ["region", "month"])
        .withColumn("gross_to_date", F.sum("gross").over(history))
        .withColumn("place", F.rank().over(league))
    )
