"""Small files that unpack to large tables, and callers that stall."""

import json
import socket

import numpy as np
import pyarrow as pa
from pyarrow import parquet


def parquet_of(table, times=1, **options):
    """The table, that many times over."""
    sink = pa.BufferOutputStream()
    with parquet.ParquetWriter(sink, table.schema, compression="zstd", **options) as writer:
        for _ in range(times):
            writer.write_table(table)
    return sink.getvalue().to_pybytes()


def repeated(value, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])


def zstd_of(head, block, times):
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        stream.write(head)
        for _ in range(times):
            stream.write(block)
    return sink.getvalue().to_pybytes()


def digits(rows, columns=10):
    """A compressed CSV file. `rows` is a multiple of 1,000."""
    head = ",".join(f"x{at}" for at in range(columns)) + "\n"
    return zstd_of(head.encode(), (",".join("1" * columns) + "\n").encode() * 1000, rows // 1000)


def new_key_on_each_row(rows):
    return "".join(json.dumps({f"key{at}": at}) + "\n" for at in range(rows)).encode()


def stalled(port, sent):
    """A connection to loopback that has sent these bytes, and then does nothing."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(30)
    connection.connect(("127.0.0.1", port))
    connection.sendall(sent)
    return connection


def head_of(method, path, length=0):
    lines = f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {length}", "", ""
    return "\r\n".join(lines).encode()


def rest_of(connection):
    """All that the other end sends until it closes."""
    received = bytearray()
    with connection:
        try:
            while chunk := connection.recv(1 << 16):
                received += chunk
        except ConnectionResetError:
            pass
    return bytes(received)
