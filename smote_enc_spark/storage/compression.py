"""Compressed text files. As in Spark, the file name's suffix selects the codec."""

from pathlib import PurePosixPath

import pyarrow as pa

CODECS_BY_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def get_codec(file_name: str) -> str | None:
    return CODECS_BY_SUFFIX.get(PurePosixPath(file_name).suffix)


def open_decompressed(stream: pa.NativeFile, file_name: str) -> pa.NativeFile:
    return pa.input_stream(stream, compression=get_codec(file_name))
