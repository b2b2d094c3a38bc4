"""The `etl` workload in DuckDB. Arguments: the data folder and the output file."""

import sys

import duckdb

MONEY = "DECIMAL(15,2)"
LINEITEM = {
    "l_orderkey": "BIGINT",
    "l_partkey": "BIGINT",
    "l_suppkey": "BIGINT",
    "l_linenumber": "INTEGER",
    "l_quantity": MONEY,
    "l_extendedprice": MONEY,
    "l_discount": MONEY,
    "l_tax": MONEY,
    "l_returnflag": "VARCHAR",
    "l_linestatus": "VARCHAR",
    "l_shipdate": "DATE",
    "l_commitdate": "DATE",
    "l_receiptdate": "DATE",
    "l_shipinstruct": "VARCHAR",
    "l_shipmode": "VARCHAR",
    "l_comment": "VARCHAR",
}
ORDERS = {
    "o_orderkey": "BIGINT",
    "o_custkey": "BIGINT",
    "o_orderstatus": "VARCHAR",
    "o_totalprice": MONEY,
    "o_orderdate": "DATE",
    "o_orderpriority": "VARCHAR",
    "o_clerk": "VARCHAR",
    "o_shippriority": "INTEGER",
    "o_comment": "VARCHAR",
}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def scan(path: str, columns: dict[str, str]) -> str:
    return f"""read_csv({literal(path)}, columns = {columns}, header = true, auto_detect = false,
                        delim = ',', quote = '"', escape = '"')"""


def main(data: str, out: str) -> None:
    # Without sniffing, DuckDB has no row estimates and would hash lineitem, the larger side. Keep the sides as written.
    duckdb.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
    # QUOTE '': no value needs quotes, yet DuckDB would put them round the `#` of o_clerk.
    duckdb.execute(f"""
        COPY (
            SELECT l_orderkey, l_linenumber, o_custkey, o_orderdate, lower(l_shipmode) AS mode,
                   l_extendedprice * l_discount AS rebate, o_clerk
            FROM {scan(f"{data}/lineitem.csv", LINEITEM)}
            JOIN {scan(f"{data}/orders.csv", ORDERS)} ON l_orderkey = o_orderkey
            WHERE l_returnflag <> 'R'
            ORDER BY o_orderdate, l_orderkey, l_linenumber
        ) TO {literal(out)} (FORMAT csv, HEADER, QUOTE '')
    """)


if __name__ == "__main__":
    main(*sys.argv[1:])
