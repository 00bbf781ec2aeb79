# shellcheck shell=bash
# What the HDFS servers and their tests share.
# shellcheck disable=SC2154,SC2016  # launcher.bash sets dir; dsver expands what is quoted here

# properties NAME=VALUE...: prints a file of Hadoop settings.
properties() {
	local setting
	echo '<configuration>'
	for setting; do
		echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"
	done
	echo '</configuration>'
}

# print_exports URL: the client reaches it as a nameservice, so locations outlast a change of port.
print_exports() {
	mkdir -p "$dir/client"
	properties dfs.nameservices=test 'dfs.namenode.http-address.test=${env.TEST_NAMENODE}' \
		>"$dir/client/hdfs-site.xml"
	printf 'export %s=%q\n' TEST_ROOT hdfs://test/dsver HADOOP_CONF_DIR "$dir/client" \
		HADOOP_USER_NAME tester TEST_NAMENODE "${1#http://}" TEST_UPSTREAM "$1" \
		PROXY_VARIABLE TEST_NAMENODE
}
