#!/usr/bin/env bats
# Each type that real writers give, read through the Delta log by real readers.
# needs: delta deltalake polars pyarrow
# needs: duckdb duckdb-cli
# needs: spark pyspark openjdk=17
load ../helper
load common

check() { PATH=$TEST_TOOLS/duckdb/bin:$PATH "$TEST_TOOLS/delta/bin/python" "$BATS_TEST_DIRNAME/delta_types.py" "$1"; }

@test "delta-rs and Polars read the values that were written" { check values; }

@test "partition values are the same to delta-rs and Polars, whoever wrote the folders" { check partitions; }

@test "what readers would get wrong is refused, by the column's name" { check refusals; }

@test "files from Spark, in its legacy format too, from DuckDB and from Polars" {
	use_spark
	"$TEST_TOOLS/spark/bin/python" - <<-'END'
		from pyspark.sql import SparkSession
		spark = SparkSession.builder.master("local").config("spark.ui.enabled", "false").getOrCreate()
		spark.conf.set("spark.sql.session.timeZone", "UTC")
		table = spark.sql("""SELECT 0 i, timestamp'2023-11-14 22:13:20.123' t, -1.25BD d, array(1, 2) l,
		    array(named_struct('x', 1)) s, 'a/b: %' p, CAST(NULL AS int) q""")
		for legacy in "false", "true":
		    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
		    table.write.partitionBy("p", "q").parquet("spark-" + legacy)
	END
	check engines
}
