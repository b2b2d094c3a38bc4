"""Usage: with_connectorx.py WAY URL TABLE OUTPUT

Write a table to Parquet. WAY is `stream`, for batch after batch, or `partitioned`, for the whole table at once over a
connection for each core. The password is in PGPASSWORD.
"""

import os
import sys

import connectorx
import pyarrow.parquet as pq  # type: ignore[import-untyped]

BATCH_ROWS = 131_072


def main(way: str, url: str, table: str, output: str) -> None:
    url, query = url.replace("@", f":{os.environ['PGPASSWORD']}@", 1), f"SELECT * FROM {table}"
    if way == "stream":
        reader = connectorx.read_sql(url, query, return_type="arrow_stream", batch_size=BATCH_ROWS)
        with pq.ParquetWriter(output, reader.schema) as writer:
            for batch in reader:
                writer.write_batch(batch)
    else:
        cores = len(os.sched_getaffinity(0))
        whole = connectorx.read_sql(url, query, return_type="arrow", partition_on="l_orderkey", partition_num=cores)
        pq.write_table(whole, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
