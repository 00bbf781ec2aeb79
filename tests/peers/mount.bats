#!/usr/bin/env bats
# needs: kedro kedro s3fs
load ../helper
load ../mount

setup() { mount_setup; }
teardown() { end_mount; }

@test "Kedro reads the latest versions of a root of packed datasets through a mount" {
	for text in old new; do
		for path in 01_raw/raw.txt 02_clean/clean.txt 06_models/model.txt; do
			DS=$ROOT/$path put "$text" --layout packed
		done
	done
	manual_text dsver-recipes.7 "Kedro on packed" | sed "s|s3://lake/project|$ROOT|" >recipe.sh
	lines '#!/bin/sh' "exec '$TEST_TOOLS/kedro/bin/python' -B '$PROJECT/tests/tools/kedro_run.py' \"\$PWD/inputs\"" >kedro
	chmod +x kedro
	export MNT=$PWD/inputs
	same "$(PATH=$PWD:$PATH bash -euo pipefail recipe.sh | tail -n 1)" "new new new"
}

@test "sqlite3 queries a packed database through a mount" {
	{ echo "create table t (n integer primary key, square, state); begin;" && rows 3 | tr '"' "'" && echo "commit;"; } | sqlite3 app.db
	dsver save "$DS" app.db --layout packed
	query="select square from t where n = 20001; select count(*) from t where state = 'shipped'; pragma integrity_check"
	same "$(dsver mount "$DS" mnt -- sqlite3 mnt/data "$query")" "$(sqlite3 app.db "$query")"
}
