"""The `fanout` workload in Polars. Arguments: the file of `lineitem` and the output folder."""

import sys

import polars as pl

from etl.with_polars import LINEITEM

KEPT = ["l_orderkey", "l_linenumber", "l_partkey", "l_suppkey", "l_quantity", "l_extendedprice", "l_shipdate"]


def main(lineitem: str, out: str) -> None:
    lines = pl.scan_csv(lineitem, schema=LINEITEM).select(*KEPT, "l_shipmode")
    shipments = lines.unique(["l_orderkey", "l_shipmode"], keep="first")
    totals = shipments.group_by("l_suppkey", "l_shipmode").agg(
        shipments=pl.len(),
        quantity=pl.col("l_quantity").sum(),
        price=pl.col("l_extendedprice").sum(),
        latest=pl.col("l_shipdate").max(),
    )
    by_mode = pl.PartitionBy(out, key="l_shipmode", include_key=True)
    # Collected together, the sinks share one scan and one dedup.
    sinks = [
        shipments.sink_csv(by_mode, mkdir=True, maintain_order=False, lazy=True),
        totals.sink_csv(f"{out}/totals.csv", maintain_order=False, lazy=True),
    ]
    pl.collect_all(sinks, engine="streaming")


if __name__ == "__main__":
    main(*sys.argv[1:])
