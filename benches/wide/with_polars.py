"""The `wide` workload in Polars. Arguments: the fields' types as JSON, the input, its charset and the output file."""

import json
import sys

import polars as pl

DATE_FORMAT = "%d.%m.%Y"
TYPES: dict[str, pl.DataType] = {
    "string": pl.String(),
    "integer": pl.Int32(),
    "long": pl.Int64(),
    "decimal": pl.Decimal(15, 2),
    # The reader takes no pattern, so dates are parsed after it.
    "date": pl.String(),
}


def main(types: str, source: str, charset: str, out: str) -> None:
    fields: dict[str, str] = json.loads(types)
    schema = pl.Schema({name: TYPES[kind] for name, kind in fields.items()})
    if charset == "utf8":
        loans = pl.scan_csv(source, schema=schema, separator=";")
    else:
        # Only the eager reader takes another charset.
        loans = pl.read_csv(source, schema=schema, separator=";", encoding=charset).lazy()
    dates = pl.col([name for name, kind in fields.items() if kind == "date"])
    (
        loans.with_columns(dates.str.to_date(DATE_FORMAT))
        .sort("customer", "id")
        .sink_csv(out, date_format=DATE_FORMAT, engine="streaming")
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
