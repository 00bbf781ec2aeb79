# shellcheck shell=bash
# What the tests of the manual's recipes share.

use_spark() {
	SPARK_HOME=$(realpath "$TEST_TOOLS"/spark/lib/python3.*/site-packages/pyspark | head -n 1)
	export SPARK_HOME SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_IP=127.0.0.1 \
		JAVA_HOME=$TEST_TOOLS/spark/lib/jvm PATH=$TEST_TOOLS/spark/bin:$PATH
	# Short-lived JVMs spend most of their time compiling.
	export JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
}

recipe_text() { manual_text dsver-recipes.7 "$1"; }
