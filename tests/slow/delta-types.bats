#!/usr/bin/env bats
# Each type that real writers give, read through the Delta log by real readers.
# needs: delta deltalake polars pyarrow
# needs: duckdb duckdb-cli
load ../helper

check() { PATH=$TEST_TOOLS/duckdb/bin:$PATH "$TEST_TOOLS/delta/bin/python" "$BATS_TEST_DIRNAME/delta_types.py" "$1"; }

@test "delta-rs and Polars read the values that were written" { check values; }

@test "partition values are the same to delta-rs and Polars, whoever wrote the folders" { check partitions; }

@test "what readers would get wrong is refused, by the column's name" { check refusals; }
