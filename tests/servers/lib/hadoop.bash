# shellcheck shell=bash
# Runs the NameNode and the DataNode that tests/servers/hdfs installs. The caller sets `upstream`,
# the NameNode's URL, and `login`, the query that names its superuser, and may add to the arrays.
# shellcheck disable=SC2154  # launcher.bash sets dir and servers

# shellcheck source=hdfs.bash
source "$servers/lib/hdfs.bash"
hadoop=$TEST_TOOLS/hdfs
core_site=() hdfs_site=() java_options=() curl_options=()

configure_cluster() {
	local host=127.0.0.1
	mkdir -p "$dir"/{conf,tmp}
	echo "$host localhost $HOSTNAME" >"$dir/hosts" # the only names that Java can resolve
	properties "fs.defaultFS=hdfs://$host:$(($1 + 1))" "hadoop.tmp.dir=$dir/data" \
		"${core_site[@]}" >"$dir/conf/core-site.xml"
	properties "dfs.namenode.http-address=$host:$1" "dfs.datanode.hostname=$host" \
		"dfs.datanode.http.address=$host:$(($1 + 2))" \
		"dfs.datanode.address=$host:$(($1 + 3))" \
		"dfs.datanode.ipc.address=$host:$(($1 + 4))" \
		 dfs.webhdfs.enabled=true dfs.namenode.safemode.extension=0 \
		dfs.heartbeat.interval=1 dfs.blocksize=10485760 \
		"${hdfs_site[@]}" >"$dir/conf/hdfs-site.xml"
	printf 'log4j.%s\n' rootLogger=WARN,out appender.out=org.apache.log4j.ConsoleAppender \
		appender.out.layout=org.apache.log4j.SimpleLayout >"$dir/conf/log4j.properties"
}

# webhdfs PATH OPERATION CURL_OPTION...
webhdfs() {
	curl -fsSL --noproxy '*' -m 60 "${curl_options[@]}" "${@:3}" \
		"$upstream/webhdfs/v1/$1?$login&op=$2"
}

# start_cluster PORT: takes the four ports after it too.
start_cluster() {
	local package=org.apache.hadoop.hdfs.server
	# Closing a file often sleeps for 0.4 s in one of Netty's threads, so there are many.
	local java=(env HADOOP_USER_NAME=hdfs "$hadoop/java/bin/java" -Xmx512m -XX:+UseSerialGC
		-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Dfile.encoding=UTF-8
		-Dio.netty.eventLoopThreads=48 -Djava.net.preferIPv4Stack=true
		-Djava.io.tmpdir="$dir/tmp" -Djdk.net.hosts.file="$dir/hosts" "${java_options[@]}"
		-cp "$dir/conf:$hadoop/classes:$hadoop/lib/*")
	# Hadoop reads the directory as part of a URI, and puts its data elsewhere if that fails.
	[[ $dir != *[!A-Za-z0-9/._+-]* ]] || die "DIR may hold only letters, digits and /._+-"
	configure_cluster "$1"
	if [[ ! -d $dir/data ]]; then
		"${java[@]}" $package.namenode.NameNode -format -nonInteractive \
			>"$dir/format.log" 2>&1 || { stop && die "$(tail "$dir/format.log")"; }
	fi
	launch namenode "${java[@]}" $package.namenode.NameNode
	await namenode webhdfs "" GETFILESTATUS
	launch datanode "${java[@]}" $package.datanode.DataNode
	await datanode webhdfs ready 'CREATE&overwrite=true' -X PUT --data-binary x
	# The tests run as an ordinary user, whom permissions bind.
	webhdfs dsver 'MKDIRS&permission=777' -X PUT >/dev/null
}

stop_cluster() { halt datanode && halt namenode; }
