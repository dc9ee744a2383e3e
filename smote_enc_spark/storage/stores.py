"""Finding the store that Spark means by a path, and reaching it through Hadoop."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.storage.disk import DiskLocation, local_path, scheme_of
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.server_store import ServerLocation, server_uri

RENAMING_SCHEMES = {"file", "hdfs", "viewfs", "webhdfs", "swebhdfs", "ofs"}
# Databricks mounts a volume on the client under the path by which the server knows it.
VOLUME = re.compile(r"(?:dbfs:)?(/Volumes(?:/[^/]+){3})")


def locate(spark: SparkSession, text: str) -> Location:
    """The location that Spark means by this path."""
    scheme = scheme_of(text)
    if scheme == "file":
        return DiskLocation(local_path(text))
    if not is_connect(spark):
        is_local = not scheme and _configuration(spark).get("fs.defaultFS").startswith("file:")
        return DiskLocation(local_path(text)) if is_local else HadoopLocation.of(spark, text)
    if (volume := VOLUME.match(text)) and Path(volume[1]).is_dir():
        return DiskLocation(local_path(text.removeprefix("dbfs:")), prefix="")
    uri = text if re.match(r"[^/]+://[^/]", text) else server_uri(spark, text)
    return DiskLocation(local_path(text)) if scheme_of(uri) == "file" else ServerLocation(spark, uri)


def _configuration(spark: SparkSession) -> Any:
    return spark._jsparkSession.sessionState().newHadoopConf()


class HadoopLocation(Location):
    """Calls the JVM only when asked something, since a listing may make very many of these."""

    def __init__(self, jvm: Any, store: Any, uri: str) -> None:
        self.jvm, self.store, self.uri = jvm, store, uri
        self.can_rename = uri.partition(":")[0] in RENAMING_SCHEMES

    @classmethod
    def of(cls, spark: SparkSession, text: str) -> Location:
        jvm: Any = spark._jvm
        path = jvm.org.apache.hadoop.fs.Path(text)
        store = path.getFileSystem(_configuration(spark))
        return cls(jvm, store, store.makeQualified(path).toString())

    @cached_property
    def path(self) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(self.uri)

    def _at(self, uri: str) -> Location:
        return HadoopLocation(self.jvm, self.store, uri)

    def _listed(self, entries: Any) -> list[Location]:
        return [self._at(entry.getPath().toString()) for entry in entries or []]

    @property
    def parent(self) -> Location:
        return self._at((self.path.getParent() or self.path).toString())

    def __truediv__(self, name: str) -> Location:
        return self._at(f"{self.uri.rstrip('/')}/{name}")

    def exists(self) -> bool:
        return bool(self.store.exists(self.path))

    def is_folder(self) -> bool:
        return bool(self.store.isDirectory(self.path))

    def children(self) -> list[Location]:
        return self._listed(self.store.listStatus(self.path)) if self.is_folder() else []

    def matches(self) -> list[Location]:
        return self._listed(self.store.globStatus(self.path))

    def head(self, size: int) -> bytes:
        return self._read(size, from_end=False)

    def tail(self, size: int) -> bytes:
        return self._read(size, from_end=True)

    def _read(self, size: int, from_end: bool) -> bytes:
        length, stream = self.store.getFileStatus(self.path).getLen(), self.store.open(self.path)
        try:
            if from_end and size < length:
                stream.seek(length - size)
            return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream, min(size, length)))
        finally:
            stream.close()

    def write_text(self, text: str) -> None:
        stream = self.store.create(self.path, True)
        try:
            stream.write(bytearray(text.encode()))
        finally:
            stream.close()

    def rename(self, target: Location) -> None:
        # FileSystem.rename would move this folder into a target that another run has just made. FileContext fails.
        fs = self.jvm.org.apache.hadoop.fs
        no_options = self.jvm.java.lang.reflect.Array.newInstance(fs.Options.Rename.NONE.getDeclaringClass(), 0)
        context = fs.FileContext.getFileContext(self.path.toUri(), self.store.getConf())
        context.rename(self.path, fs.Path(target.uri), no_options)

    def delete(self) -> None:
        self.store.delete(self.path, True)

    def delete_if_empty(self) -> None:
        if not self.children():
            self.store.delete(self.path, False)
