#!/usr/bin/env bats
# The Delta Lake log with real readers, a long history, and kill -9 at each request.
# needs: delta deltalake polars pyarrow
load ../helper
load ../proxy
load ../delta

teardown() { stop_proxy; }

# reader PYTHON: runs it, where `path` is the dataset.
reader() {
	AWS_ALLOW_HTTP=true AWS_EC2_METADATA_DISABLED=true "$TEST_TOOLS/delta/bin/python" -c "
import os, subprocess, sys
import polars as pl
from deltalake import DeltaTable, write_deltalake
path = '$DS'
def dsver(command, *words):
    return subprocess.check_output(['dsver', command, path, *words], text=True).strip()
def save(day, values, *words):
    pl.DataFrame({'n': values}).write_parquet('new.parquet')
    return dsver('save', 'new.parquet', '--to', f'day={day}/a.parquet', *words)
def rows(**how):
    found = sorted(pl.scan_delta(path, **how).select('day', 'n').collect().rows())
    assert found == sorted(pl.from_arrow(DeltaTable(path, **how).to_pyarrow_table()).select('day', 'n').rows())
    return found
def fails(call, part=''):
    try:
        call()
    except Exception as error:
        assert part in str(error), error
    else:
        raise AssertionError('it did not fail')
$1
sys.stdout.flush()
os._exit(0)"
}

life_cycle() {
	reader "
first = save(1, [1, 2], '--delta-lake')
second = save(2, [3], '--append')
assert rows() == [(1, 1), (1, 2), (2, 3)] and rows(version=0) == [(1, 1), (1, 2)]
assert [commit['userMetadata'] for commit in DeltaTable(path).history()] == [second, first]
save(1, [4], '--overwrite-partitions')
assert rows() == [(1, 4), (2, 3)]

fails(lambda: write_deltalake(path, pl.DataFrame({'n': [9], 'day': [9]}), mode='append'))
fails(lambda: DeltaTable(path).delete())
fails(lambda: DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True))
dsver('verify', '--all')

dsver('prune', '--keep-last', '1')
assert rows() == [(1, 4), (2, 3)]
fails(lambda: rows(version=1))

DeltaTable(path).create_checkpoint()
for day in range(3, 15):
    save(day, [day], '--append')
    if day == 12:
        DeltaTable(path).create_checkpoint()
save(2, [5], '--overwrite-partitions')
assert rows() == [(1, 4), (2, 5)] + [(day, day) for day in range(3, 15)]
dsver('verify')

subprocess.run(['storetool', 'put', path + '/2100-01-01T00.00.00.000Z/data'], input=b'x', check=True)
dsver('prune', '--leftovers')
fails(lambda: pl.scan_delta(path).collect(), 'dsverLatestVersionIsNoTable')
fails(lambda: DeltaTable(path).to_pyarrow_table(), 'dsverLatestVersionIsNoTable')
save(7, [7])
assert rows() == [(7, 7)]
save(8, [8], '--no-delta-lake', '--append')
fails(rows)"
}

@test "delta-rs and Polars read the latest version in a bucket, and cannot write" { life_cycle; }

@test "delta-rs and Polars read the latest version on disk, and cannot write" {
	DS=$PWD/lake/data life_cycle
}

@test "a reader opens a long history in at most 30 requests, and the log stays short" {
	DS=$PWD/disk/data
	append 0 --delta-lake
	for ((day = 1; day < ${DELTA_VERSIONS:-135}; day++)); do append "$day" >/dev/null; done
	at_most "$(log_files | wc -l)" 135
	DS=$ROOT/data
	storetool fill "$DS" disk/data
	start_proxy
	same "$(reader 'print(len(DeltaTable(path).file_uris()))')" "$day"
	at_most "$(requests)" 30
}

# Kills `attempt` after each request to the log in turn. The log is whole, with the one table or the
# other, and the next command brings it up to date.
kill_at_each_request() {
	export DSVER_LEASE=50ms
	old=$(delta_log read disk/data | sed 1,2d)
	for ((n = 1; ; n++)); do
		DS=$ROOT/$n/data
		storetool fill "$DS" disk/data
		start_proxy --fault "kill-after=$PWD/pid,nth=$n,match=_delta_log"
		DSVER_LEASE=1m killable pid dsver "$1" "$DS" "${@:2}" >/dev/null && break
		stop_proxy
		[[ $* == *no-delta* ]] || cut_short=$(delta_log read "$DS" | sed 1,2d)
		dsver prune "$DS" --leftovers
		dsver verify "$DS"
		[[ $* == *no-delta* || $cut_short == "$old" ]] || same "$cut_short" "$(delta_log read "$DS" | sed 1,2d)"
	done
	stop_proxy # whose fault would strike the caller's next request
	((n > 3))
}

@test "an append that is killed around its checkpoint leaves the log whole" {
	for day in {1..7}; do DS=disk/data append "$day" --delta-lake; done
	kill_at_each_request save 1.parquet --to day=10/a.parquet --append
}

@test "a prune of the latest version that is killed leaves a log whose files are all there" {
	for day in 1 2; do DS=disk/data append "$day" --delta-lake; done
	kill_at_each_request prune --version latest --force
}

@test "a removal of the log that is killed is finished by the next command" {
	for day in 1 2; do DS=disk/data append "$day" --delta-lake; done
	kill_at_each_request restore --version latest --if-changed --no-delta-lake
	DS=$ROOT/$((n - 2))/data silent log_files
}
