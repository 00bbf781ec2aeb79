#!/usr/bin/env bats
# The Delta Lake log, on every store. tests/stores/disk and tests/stores/minio have more.
load ../helper
load ../delta

# bats test_tags=plain
@test "the Delta Lake log follows saves, jobs, restores and prunes, until it is removed" {
	first=$(append 1 --delta-lake)
	part 2.parquet 2
	job=$(dsver begin "$DS")
	dsver save "$job" 2.parquet --task 1 --to day=2/a.parquet
	dsver commit "$job" --append
	table_has day=1:1 day=2:2
	dsver restore "$DS" --version "$first"
	dsver prune "$DS" --keep-last 1
	table_has day=1:1
	silent dsver verify "$DS"
	append 3 --no-delta-lake
	silent log_files
}
