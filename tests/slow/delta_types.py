"""The cases of delta-types.bats. Usage: delta_types.py FUNCTION"""
import datetime
import decimal
import pathlib
import subprocess
import sys

import deltalake
import polars
import pyarrow as pa
import pyarrow.parquet as pq

MOMENT = datetime.datetime(2023, 11, 14, 22, 13, 20, 123000)
INSTANT = MOMENT.replace(tzinfo=datetime.timezone.utc)
PRICE = decimal.Decimal("-1.25")


def write(folder, columns, **options):
    pathlib.Path(folder).mkdir(exist_ok=True)
    number = len(list(pathlib.Path(folder).iterdir()))
    pq.write_table(pa.table({"i": [number], **columns}), f"{folder}/{number}.parquet", **options)


def save(folder):
    command = ["dsver", "save", f"lake/{folder}", folder, "--layout", "shared", "--delta-lake"]
    return subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def expect(folder, rows, polars_may_fail=False):
    saved = save(folder)
    assert saved.returncode == 0, saved.stderr
    table = deltalake.DeltaTable(f"lake/{folder}")
    found = table.to_pyarrow_table().sort_by("i").to_pylist()
    assert found == rows, (folder, found)
    try:
        found = polars.scan_delta(f"lake/{folder}").sort("i").collect().to_arrow().to_pylist()
    except polars.exceptions.SchemaError:
        if not polars_may_fail:
            raise
    assert found == rows, (folder, "Polars", found)


def expect_values(folder, cases, polars_may_fail=False, **options):
    write(folder, {f"c{n}": pa.array([value], kind) for n, (value, kind) in enumerate(cases)},
          **options)
    expect(folder, [{"i": 0, **{f"c{n}": value for n, (value, _) in enumerate(cases)}}],
           polars_may_fail)


def values():
    expect_values("plain", [
        *((2**bits - 1, f"uint{bits}") for bits in (8, 16, 32)),
        *((-2**(bits - 1), f"int{bits}") for bits in (8, 16, 32, 64)),
        *((MOMENT, pa.timestamp(unit)) for unit in ("us", "ns")),
        *((INSTANT, pa.timestamp(unit, "Europe/Paris")) for unit in ("us", "ns")),
        (True, pa.bool_()), (1.5, pa.float32()), (1.1, pa.float64()), (MOMENT.date(), pa.date32()),
        ("é", pa.large_string()), (b"\xff", pa.binary()), (b"ab", pa.binary(2)), (None, pa.null()),
        (PRICE, pa.decimal128(38, 2)), ([[1], None], pa.list_(pa.large_list(pa.int64()))),
        ([{"a b": MOMENT}], pa.list_(pa.struct({"a b": pa.timestamp("ns")}))),
    ])
    expect_values("older", [(INSTANT, pa.timestamp("us", "UTC")), (PRICE, pa.decimal128(5, 2)),
                            (PRICE, pa.decimal128(15, 2)), ([1], pa.list_(pa.int64()))],
                  use_deprecated_int96_timestamps=True, store_decimal_as_integer=True,
                  use_compliant_nested_type=False, store_schema=False)
    expect_values("loud", [(2**64 - 1, pa.uint64()), (MOMENT, pa.timestamp("ms")),
                           ([("k", 1)], pa.map_(pa.string(), pa.int64()))], polars_may_fail=True)

    write("grown", {"n": [None], "s": [{"a": 1}]})
    expect("grown", [{"i": 0, "n": None, "s": {"a": 1}}])
    write("grown", {"n": [2], "s": [{"b": "x", "a": 3}], "new": [True]})
    expect("grown", [{"i": 0, "n": None, "s": {"a": 1, "b": None}, "new": None},
                     {"i": 1, "n": 2, "s": {"a": 3, "b": "x"}, "new": True}])


def partitions():
    texts = ["a/b=c", "50% é+", "%41", "007", None]
    rows = [{"i": i, "text": text, "n": -i if text else None, "day": MOMENT.date(), "code": f"1{i}"}
            for i, text in enumerate(texts)]
    keys = ["text", "n", "day", "code"]
    table = pa.Table.from_pylist(rows)
    pq.write_table(table, "all.parquet")
    polars.from_arrow(table).write_parquet("polars", partition_by=keys)
    expect("polars", rows)
    subprocess.run(["duckdb", "-c", "COPY (FROM 'all.parquet') TO 'duckdb' (FORMAT parquet, "
                    f"PARTITION_BY ({', '.join(keys)}), WRITE_PARTITION_COLUMNS)"], check=True)
    expect("duckdb", rows)
    # These files lack the partition columns, so nothing says that the codes are strings.
    pq.write_to_dataset(table, "pyarrow", partition_cols=keys)
    expect("pyarrow", [{**row, "code": int(row["code"])} for row in rows])


def engines():
    row = {"i": 0, "t": INSTANT, "d": PRICE, "l": [1, 2], "s": [{"x": 1}], "p": "a/b: %", "q": None}
    expect("spark-false", [row])
    expect("spark-true", [row])
    polars.from_dicts([row]).write_parquet("polars", partition_by="p")
    expect("polars", [row])
    subprocess.run(["duckdb", "-c", "COPY (FROM 'polars/*/*.parquet') TO 'duckdb' "
                    "(FORMAT parquet, PARTITION_BY p)"], check=True)
    expect("duckdb", [row])


def refusals():
    cases = {
        "time of day": pa.array([datetime.time(1)]),
        "38 digits": pa.array([PRICE], pa.decimal256(39, 2)),
        "microsecond": pa.array([[-1]], pa.list_(pa.timestamp("ns"))),
    }
    for number, (words, column) in enumerate(cases.items()):
        write(f"t{number}", {"odd": column})
        saved = save(f"t{number}")
        assert saved.returncode and "'odd'" in saved.stderr and words in saved.stderr, saved.stderr


globals()[sys.argv[1]]()
