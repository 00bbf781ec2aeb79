#!/usr/bin/env bats
# The manual's recipes for reading a shared table, with the real readers.
# needs: duckdb duckdb-cli
# needs: frames pyarrow polars
# needs: spark pyspark openjdk=17
load ../helper
load common

setup() {
	standard_setup
	PATH=$TEST_TOOLS/duckdb/bin:$PATH
	write() {
		dsver run lake/trips "$@" -- duckdb -c "COPY (FROM 'trips.csv') TO '{}' (FORMAT parquet, PARTITION_BY day)"
	}
	lines day,km 1,10 2,20 2,22 >trips.csv && write
	dsver restore lake/trips --version latest --layout shared
	lines day,km 2,21 3,30 >trips.csv && write --overwrite-partitions
	right=$(lines 10,1 21,2 30,3)
	marked=$PWD/lake/trips/$(dsver resolve lake/trips)/trips
}

# fails_on_marker PYTHON EXPRESSION...: each fails, where `path` is the version's folder.
fails_on_marker() {
	lines "path = '$marked'" >>program.py
	for expression in "${@:2}"; do
		lines try: "  $expression" "except Exception:" "  print('failed')" >>program.py
	done
	same "$("$1" program.py 2>log)" "$right$(printf '\nfailed%.0s' "${@:2}")" || { cat log && false; }
}

@test "DuckDB" {
	recipe_text "With DuckDB" >recipe.sh
	same "$(bash -euo pipefail recipe.sh | tail -n +2 | sort)" "$right"
	for reader in read_parquet read_csv; do run ! duckdb -c "FROM $reader('$marked/**')"; done
}

@test "pyarrow" {
	{ recipe_text "With pyarrow" && echo 'for r in table.sort_by("km").to_pylist(): print(r["km"], r["day"], sep=",")'; } >program.py
	fails_on_marker "$TEST_TOOLS/frames/bin/python" "pyarrow.dataset.dataset(path, format='"{parquet,csv}"').to_table()"
}

@test "Polars" {
	{ recipe_text "With Polars" && echo 'for r in table.sort("km").to_dicts(): print(r["km"], r["day"], sep=",")'; } >program.py
	fails_on_marker "$TEST_TOOLS/frames/bin/python" "polars.scan_"{parquet,csv}"(path).collect()"
}

@test "Spark" {
	use_spark
	{
		echo 'from pyspark.sql import SparkSession'
		echo 'spark = SparkSession.builder.master("local").config("spark.ui.enabled", "false").getOrCreate()'
		recipe_text "With Spark"
		echo 'for r in table.sort("km").collect(): print(r.km, r.day, sep=",")'
	} >program.py
	fails_on_marker "$TEST_TOOLS/spark/bin/python" "spark.read."{parquet,csv}"(path).collect()"
}

@test "a glob over the whole table fails, and does not mix its versions" {
	for format in csv json; do
		mkdir "$format" && duckdb -c "COPY (FROM 'trips.csv') TO '$format/part.$format'"
		dsver save "lake/$format" "$format" --layout shared
	done
	for table in trips:parquet csv:csv json:json; do
		for options in '' ', union_by_name = true'; do
			run ! duckdb -c "FROM read_${table#*:}('lake/${table%:*}/**/*.${table#*:}'$options)"
			contains "$output" USE-DSVER-RESOLVE
		done
	done
	cat >program.py <<-'END'
		import pathlib, polars, pyarrow.dataset

		def fails(read):
		    try:
		        read()
		    except Exception:
		        return True

		for table, kind, scan in ("trips", "parquet", "parquet"), ("csv", "csv", "csv"), ("json", "json", "ndjson"):
		    folder = pathlib.Path("lake", table)
		    readers = (
		        lambda: getattr(polars, "scan_" + scan)(f"{folder}/.dsver/**/*.{kind}").collect(),
		        lambda: getattr(polars, "scan_" + scan)(f"{folder}/**/*.{kind}").collect(),
		        lambda: pyarrow.dataset.dataset([str(p) for p in folder.rglob("*." + kind)], format=kind).to_table(),
		    )
		    assert all(map(fails, readers)), table
		    (folder / f".dsver/USE-DSVER-RESOLVE.{kind}").unlink()
		    assert not any(map(fails, readers)), table
	END
	"$TEST_TOOLS/frames/bin/python" program.py
}
