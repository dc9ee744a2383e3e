"""Spark 3.5's Connect service on loopback. Its own launcher can only listen on every interface."""

import threading

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
jvm, option = spark._jvm, spark.sparkContext.getConf().get
address = jvm.java.net.InetSocketAddress(
    option("spark.connect.grpc.binding.address"), int(option("spark.connect.grpc.binding.port"))
)
builder = jvm.org.sparkproject.connect.grpc.netty.NettyServerBuilder.forAddress(address)
builder.maxInboundMessageSize(128 * 2**20)
builder.addService(jvm.org.apache.spark.sql.connect.service.SparkConnectService(False))
server = builder.build().start()
threading.Event().wait()
