# shellcheck shell=bash
# For tests of `dsver mount`, which call mount_setup in setup and end_mount in teardown.

mount_setup() {
	standard_setup
	mkdir mnt
	MNT=$PWD/mnt
	{ true <>/dev/fuse && command -v fusermount3; } &>/dev/null ||
		skip "it needs fuse3, and access to /dev/fuse"
	[[ $(dsver mount "$DS" absent 2>&1) != *"built without"* ]] || skip "it needs libfuse3-dev"
}

# mountpoint(1) would fail on a mount whose program has died.
is_mounted() { grep -qF " $MNT fuse" /proc/self/mounts; }

# start_mount OPERAND OPTION...: at $MNT. Sets $mounter to its id; its messages go to mount.err.
start_mount() {
	dsver mount "$1" "$MNT" "${@:2}" >mount.out 2>mount.err 3>&- &
	mounter=$!
	eventually unless_dead "$mounter" is_mounted || return
	is_mounted || fail "no mount: $(<mount.err)"
}

# Ends a mount as a user would, and checks that it goes cleanly.
stop_mount() {
	kill "$mounter" && exits 0 "$mounter" || return
	mounter=
	! is_mounted
}

# Leaves no mount behind, whatever has become of the test.
end_mount() {
	local status=0
	if [[ -n ${mounter-} ]]; then stop_mount || { status=1 && cat mount.err >&2; }; fi
	while [[ -n ${MNT-} ]] && is_mounted; do fusermount3 -uz "$MNT" || return; done
	return "$status"
}

# described DIR: the kind, permissions and size of all below it.
described() { (cd "$1" && find . -mindepth 1 \( -type d -printf '%M %P\n' -o -printf '%M %s %P\n' \) | sort); }

# many DIR COUNT: so many small files, each with its own number.
many() { mkdir -p "$1" && seq "$2" | split -l 1 -a 5 -d - "$1/"; }
