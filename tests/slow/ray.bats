#!/usr/bin/env bats
# The manual's recipe for Ray Data, with the real Ray.
# needs: ray ray-data=1.10
# needs-server: minio
load ../helper
load common

# isolated COMMAND...: Ray listens on every interface and looks for a route to the internet, so it
# gets a network that has only loopback. It then takes its own address from the host's name. When
# the command ends, the kernel ends all that it started, and Ray's files go with their /dev/shm.
isolated() {
	local flags=(--net --uts --pid --mount-proc --kill-child)
	((EUID == 0)) || flags+=(--map-root-user)
	unshare "${flags[@]}" true || skip "this user may not make namespaces"
	PATH=$PATH:/usr/sbin RAY_TMPDIR=/dev/shm RAY_USAGE_STATS_ENABLED=0 unshare "${flags[@]}" bash -ec '
		ip link set lo up
		hostname localhost
		mount -t tmpfs tmpfs /dev/shm
		exec timeout 600 "$@"' bash "$@" 3>&-
}

# The suite's own MinIO is out of reach in there.
recipe_on_own_minio() {
	local exports
	source "$PROJECT/tests/servers/lib/s3.bash"
	exports=$("$PROJECT/tests/servers/minio" start minio)
	eval "$exports"
	s3_request -X PUT "$AWS_ENDPOINT_URL/lake"
	PATH=$TEST_TOOLS/ray/bin:$PATH bash -euo pipefail recipe.sh >printed
	dsver list-versions s3://lake/features >listed
	dsver load s3://lake/features loaded
}

@test "what Ray's tasks write to S3 becomes one version, with each row once" {
	recipe_text "Ray Data" >recipe.sh
	cat >features.py <<-'END'
		import os, ray
		# On a busy machine, Ray would take a slow process for a dead one.
		patience = {"num_heartbeats_timeout": 600, "worker_register_timeout_seconds": 600}
		ray.init(num_cpus=1, object_store_memory=100 << 20, include_dashboard=False,
		         _system_config=patience)
		ds = ray.data.range_arrow(1000, parallelism=4)
	END
	sed -n '/^.Ss Ray Data/,/^.Ss /{s/\\(dq/"/g; s/^.Ql \(ds\..*\) \.$/\1/p}' \
		"$PROJECT/man/dsver-recipes.7" | grep . >>features.py

	export -f recipe_on_own_minio
	isolated bash -euc recipe_on_own_minio

	same "$(wc -l <printed) $(<printed)" "1 $(<listed)"
	same "$(find loaded -type f -printf '%P\n' | sed 's/.*_//' | sort)" "$(lines 00000{0..3}.parquet)"
	"$TEST_TOOLS/ray/bin/python" -c 'import pyarrow.parquet
print(*sorted(pyarrow.parquet.read_table("loaded")["value"].to_pylist()), sep="\n")' >rows
	seq 0 999 | cmp - rows
}
