"""The real servers and jars that tests run against. Every server listens on loopback only."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark
import pytest
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

ROOT = Path(__file__).parents[2]
SPARK_SUBMIT = str(Path(pyspark.__file__).parent / "bin" / "spark-submit")
LOOPBACK = "127.0.0.1"
S3_JARS = ["hadoop-aws", "bundle-", "analyticsaccelerator"]
EXTENSION = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
QUICK_SPARK = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.execution.arrow.pyspark.validateSchema.enabled": "true",
}


def unavailable(reason):
    (pytest.fail if os.environ.get("SMOTE_ENC_REQUIRE_SERVICES") else pytest.skip)(reason)


def jars(*prefixes):
    found = [sorted((ROOT / ".cache" / "jars").glob(f"{prefix}*.jar")) for prefix in prefixes]
    if not all(found):
        unavailable("the jars are not here; `make jars` fetches them")
    return [str(jar) for group in found for jar in group]


def lakehouse_options(folder):
    """Delta Lake in the session catalog, an Iceberg catalog `ice`, and an in-memory database as the catalog `h2`."""
    is_old = pyspark.__version__.startswith("3.")
    libraries = (
        ["delta-spark_2.12", "delta-storage-3", "iceberg-spark-runtime-3.5"]
        if is_old
        else ["delta-spark_4.1", "delta-storage-4", "delta-kernel", "iceberg-spark-runtime-4.1", *S3_JARS]
    )
    extensions = ["io.delta.sql.DeltaSparkSessionExtension", *[EXTENSION] * is_old]
    return {
        **QUICK_SPARK,
        "spark.driver.extraClassPath": os.pathsep.join(jars(*libraries, "sqlite-jdbc", "h2-")),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.extensions": ",".join(extensions),
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.catalog.h2": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
        "spark.sql.catalog.h2.url": "jdbc:h2:mem:test;DB_CLOSE_DELAY=-1",
        "spark.sql.catalog.h2.driver": "org.h2.Driver",
        **iceberg_catalog("ice", folder),
    }


def iceberg_catalog(name, folder):
    options = {"type": "jdbc", "uri": f"jdbc:sqlite:{folder / name}.db", "warehouse": str(folder / name)}
    key = f"spark.sql.catalog.{name}"
    return {key: "org.apache.iceberg.spark.SparkCatalog", **{f"{key}.{item}": value for item, value in options.items()}}


def conf_flags(options, flag="--conf"):
    return [word for key, value in options.items() for word in (flag, f"{key}={value}")]


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def process_group(command, **options):
    """A process that ends with the block, and so does all that it started."""
    with subprocess.Popen([str(word) for word in command], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def server(command, port, folder):
    log = folder / "server.log"
    with log.open("w") as stream, process_group(command, stdout=stream, stderr=stream, cwd=folder) as process:
        deadline = time.monotonic() + 180
        while not _listening(port):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def connect_server(options, folder):
    """Yields its address."""
    (port,) = free_ports(1)
    options = {**options, "spark.connect.grpc.binding.address": LOOPBACK, "spark.connect.grpc.binding.port": port}
    main = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    if pyspark.__version__.startswith("3."):
        main = [Path(__file__).with_name("connect_server_35.py")]
        given = options.get("spark.driver.extraClassPath", "").split(os.pathsep)
        options["spark.driver.extraClassPath"] = os.pathsep.join(filter(None, [*jars("spark-connect_2.12"), *given]))
    command = [SPARK_SUBMIT, "--master", "local[2]", *conf_flags(options), *main]
    with server(command, port, folder):
        yield f"sc://{LOOPBACK}:{port}"


def serverless_session(address, patch):
    """A Spark Connect session that refuses what Databricks serverless refuses."""
    session = SparkSession.builder.remote(address).getOrCreate()
    refused = {
        type(session.range(1)): ["cache", "persist", "unpersist", "checkpoint", "localCheckpoint"],
        type(session.catalog): ["cacheTable", "uncacheTable", "clearCache"],
        type(session.conf): ["set", "unset"],
    }
    for owner, names in refused.items():
        for name in names:
            patch.setattr(owner, name, refuse(name), raising=False)

    get = type(session.conf).get

    def get_with_automatic_partitions(self, key, *default, **named):
        return "auto" if key == "spark.sql.shuffle.partitions" else get(self, key, *default, **named)

    patch.setattr(type(session.conf), "get", get_with_automatic_partitions)
    return session


def refuse_statements(session, patch, pattern):
    """Makes the SQL that matches fail, as it does on a platform that lacks it."""
    sql = type(session).sql

    def limited(self, text, *arguments, **named):
        if re.search(pattern, text):
            raise PySparkException(f"Not supported here: {text}")
        return sql(self, text, *arguments, **named)

    patch.setattr(type(session), "sql", limited)


def refuse(name):
    def refused(*_, **__):
        raise PySparkException(f"[NOT_SUPPORTED_WITH_SERVERLESS] {name} is not supported on serverless compute.")

    return refused


@contextmanager
def s3_server(folder, bucket):
    """SeaweedFS with made-up credentials. Yields the Spark options that reach it."""
    weed = shutil.which("weed") or shutil.which(ROOT / ".cache" / "seaweedfs" / "bin" / "weed")
    if not weed:
        unavailable("SeaweedFS is not here; `.ci/run install` fetches it")
    key, secret = "test-key", "test-secret"
    identity = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(weed, "server", "-s3", f"-dir={folder}", f"-s3.config={folder / 's3.json'}", "-master.telemetry=false"),
        *(f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", f"-s3.ip.bind={LOOPBACK}", "-s3.port.iceberg=0"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=20", *(f"-{name}={port}" for name, port in ports.items())),
    ]
    with server(command, ports["s3.port"], folder):
        master = f"-master={LOOPBACK}:{ports['master.port']}.{ports['master.port.grpc']}"
        create = f"s3.bucket.create -name {bucket}\n"
        subprocess.run([weed, "shell", master], input=create, text=True, check=True, capture_output=True, timeout=120)
        yield {
            "spark.hadoop.fs.s3a.endpoint": f"http://{LOOPBACK}:{ports['s3.port']}",
            "spark.hadoop.fs.s3a.endpoint.region": "us-east-1",
            "spark.hadoop.fs.s3a.path.style.access": "true",
            "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "spark.hadoop.fs.s3a.access.key": key,
            "spark.hadoop.fs.s3a.secret.key": secret,
        }
