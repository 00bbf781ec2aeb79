#!/usr/bin/env bats
# Real readers, on a mount.
# needs: duckdb duckdb-cli
# needs: frames pyarrow polars
# needs: numpy numpy
load ../helper
load ../mount
load common

setup() {
	mount_setup
	PATH=$TEST_TOOLS/duckdb/bin:$PATH
}
teardown() { end_mount; }

@test "DuckDB and pyarrow read partitioned Parquet in every layout" {
	duckdb -c "COPY (SELECT range % 5 AS day, range AS km, md5(range::TEXT) AS id FROM range(300000))
		TO 'src' (FORMAT parquet, PARTITION_BY day, ROW_GROUP_SIZE 10000)"
	recipe_text "Querying a version" | sed "s|s3://lake/trips|$DS|" >recipe.sh
	export MNT=$PWD/trips
	for layout in plain shared packed; do
		dsver save "$DS" src --layout $layout --tag prod
		same "$(bash -euo pipefail recipe.sh)" "$(duckdb -csv -c "SELECT day, sum(km) FROM 'src/**/*.parquet' GROUP BY day ORDER BY day")"
		dsver mount "$DS" trips -- "$TEST_TOOLS/frames/bin/python" -c '
from pyarrow.parquet import read_table
ours, theirs = (read_table(path, memory_map=True).sort_by("km") for path in ("trips", "src"))
assert ours.num_rows == 300000 and ours.equals(theirs)'
	done
}

@test "a model is trained on the pinned version, and records that as its input" {
	tree src labels=pinned
	version=$(dsver save "$DS" src)
	dsver pin "$DS" data/images
	tree src labels=newer && dsver save "$DS" src
	lines '#!/bin/sh' 'mkdir "$2" && cp "$1/labels" "$2/model"' >train && chmod +x train
	export MNT=$PWD/images
	recipe_text "Training on pinned" | sed "s|s3://models|$ROOT|" >recipe.sh
	bash -euo pipefail recipe.sh
	same "$(dsver load "$ROOT/ranker" - --file model)" pinned
	same "$(dsver show "$ROOT/ranker" --json | jq -r '.inputs[].version')" "$version"
}

@test "numpy maps an array in every layout" {
	python=$TEST_TOOLS/numpy/bin/python
	"$python" -c 'import numpy; numpy.save("array", numpy.random.default_rng(1).random((3000, 1000)))'
	for layout in plain shared packed; do
		dsver save "$DS" array.npy --layout $layout
		dsver mount "$DS" mnt -- "$python" -c '
import numpy
ours, theirs = numpy.load("mnt/data", mmap_mode="r"), numpy.load("array.npy")
rows = numpy.random.default_rng(2).integers(3000, size=100)
assert isinstance(ours, numpy.memmap) and (ours[rows] == theirs[rows]).all() and (ours == theirs).all()'
	done
}
