# shellcheck shell=bash
# What the stores `dbfs` and `volumes` share: one fake workspace. Each sets $root.
# shellcheck disable=SC2154  # launcher.bash sets servers

install() { :; }

start() {
	local url=http://127.0.0.1:$1
	launch workspace python3 -B "$servers/fakes/databricks.py" "$1"
	await workspace is_listening "$1"
	echo "export TEST_ROOT=$root DATABRICKS_HOST=$url DATABRICKS_TOKEN=dapi-owner-token"
	echo "export TEST_UPSTREAM=$url PROXY_VARIABLE=DATABRICKS_HOST"
}

stop() { halt workspace; }
