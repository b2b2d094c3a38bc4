"""The `etl` workload in Polars. Arguments: the data folder and the output file."""

import sys

import polars as pl

MONEY = pl.Decimal(15, 2)
LINEITEM = pl.Schema(
    {
        "l_orderkey": pl.Int64(),
        "l_partkey": pl.Int64(),
        "l_suppkey": pl.Int64(),
        "l_linenumber": pl.Int32(),
        "l_quantity": MONEY,
        "l_extendedprice": MONEY,
        "l_discount": MONEY,
        "l_tax": MONEY,
        "l_returnflag": pl.String(),
        "l_linestatus": pl.String(),
        "l_shipdate": pl.Date(),
        "l_commitdate": pl.Date(),
        "l_receiptdate": pl.Date(),
        "l_shipinstruct": pl.String(),
        "l_shipmode": pl.String(),
        "l_comment": pl.String(),
    }
)
ORDERS = pl.Schema(
    {
        "o_orderkey": pl.Int64(),
        "o_custkey": pl.Int64(),
        "o_orderstatus": pl.String(),
        "o_totalprice": MONEY,
        "o_orderdate": pl.Date(),
        "o_orderpriority": pl.String(),
        "o_clerk": pl.String(),
        "o_shippriority": pl.Int32(),
        "o_comment": pl.String(),
    }
)


def main(data: str, out: str) -> None:
    lineitem = pl.scan_csv(f"{data}/lineitem.csv", schema=LINEITEM)
    orders = pl.scan_csv(f"{data}/orders.csv", schema=ORDERS)
    (
        lineitem.filter(pl.col("l_returnflag") != "R")
        .join(orders, left_on="l_orderkey", right_on="o_orderkey", build_side="force_right")
        .select(
            "l_orderkey",
            "l_linenumber",
            "o_custkey",
            "o_orderdate",
            pl.col("l_shipmode").str.to_lowercase().alias("mode"),
            # Polars rounds a product to the larger of its factors' scales, so one factor needs all four digits.
            (pl.col("l_extendedprice") * pl.col("l_discount").cast(pl.Decimal(17, 4))).alias("rebate"),
            "o_clerk",
        )
        .sort("o_orderdate", "l_orderkey", "l_linenumber")
        .sink_csv(out, quote_style="never", engine="streaming")
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
