"""Flight SQL call by call, over plain gRPC: the drivers hide the calls, and blur the status codes.

The field numbers are those of Arrow's Flight.proto and FlightSql.proto.
"""

import base64
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import grpc
import pyarrow as pa
import pytest
from protobuf_wire import decode, encode, field, pack, unpack

TIMEOUT = 120
SERVICE = "/arrow.flight.protocol.FlightService/"
# A proxy must not get what is meant for loopback, and each client is to have a connection of its own.
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]

# What an ingest does if the table is absent, and if it is there.
INGEST_MODES = {"create": (1, 1), "append": (2, 2), "replace": (1, 3), "create_append": (1, 2)}


@contextmanager
def refused(code: str, *says: str):
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    message = caught.value.details()
    assert caught.value.code().name == code, message
    for text in says:
        assert text in message


def rows(table: pa.Table, *columns: str) -> list[tuple]:
    chosen = table.select(columns) if columns else table
    return list(zip(*(column.to_pylist() for column in chosen.columns), strict=True))


def descriptor(command: bytes) -> bytes:
    return encode({1: 2, 2: command})


def statement(sql: str) -> bytes:
    return pack("CommandStatementQuery", {1: sql})


def ingestion(table: str, mode: str, schema: str | None = None) -> bytes:
    absent, present = INGEST_MODES[mode]
    return pack("CommandStatementIngest", {1: encode({1: absent, 2: present}), 2: table, 3: schema})


def read_schema(data: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(data)) if data else pa.schema([])


def ipc_message(flight_data: bytes) -> bytes:
    fields = decode(flight_data)
    header = b"".join(fields[2])
    header += bytes(-len(header) % 8)
    return b"\xff" * 4 + len(header).to_bytes(4, "little") + header + b"".join(fields[1000])


def read_table(messages: Iterable[bytes]) -> pa.Table:
    return pa.ipc.open_stream(b"".join(map(ipc_message, messages))).read_all()


def upload(command: bytes, table: pa.Table | None) -> list[bytes]:
    """The messages of a DoPut."""
    if table is None:
        return [encode({1: descriptor(command)})]
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return [
        encode({1: None if index else descriptor(command), 2: bytes(part.metadata), 1000: bytes(part.body or b"")})
        for index, part in enumerate(pa.ipc.MessageReader.open_stream(sink.getvalue()))
    ]


@dataclass(frozen=True)
class Info:
    encoded: bytes

    @property
    def schema(self) -> pa.Schema:
        return read_schema(field(self.encoded, 1))

    @property
    def tickets(self) -> list[bytes]:
        return [field(field(endpoint, 1), 1) for endpoint in decode(self.encoded)[3]]

    @property
    def total_records(self) -> int:
        return field(self.encoded, 4, 0)


@dataclass(frozen=True)
class Prepared:
    handle: bytes
    dataset_schema: pa.Schema
    parameter_schema: pa.Schema

    @property
    def command(self) -> bytes:
        return pack("CommandPreparedStatementQuery", {1: self.handle})


@dataclass(frozen=True)
class Client:
    channel: grpc.Channel
    authorization: str | None

    @classmethod
    def connect(cls, address: str, key: str) -> "Client":
        options = [*CHANNEL_OPTIONS, ("grpc.max_receive_message_length", -1)]
        return cls(grpc.insecure_channel(address, options), f"Bearer {key}")

    def sending(self, authorization: str | None) -> "Client":
        return replace(self, authorization=authorization)

    def with_key(self, key: str) -> "Client":
        return self.sending(f"Bearer {key}")

    def call(self, method: str, requests: Iterable[bytes]):
        """On the wire, every kind of call is two streams."""
        metadata = [] if self.authorization is None else [("authorization", self.authorization)]
        return self.channel.stream_stream(SERVICE + method)(iter(requests), metadata=metadata, timeout=TIMEOUT)

    def ask(self, method: str, *requests: bytes) -> bytes:
        (answer,) = self.call(method, requests)
        return answer

    def log_in(self, name: str, secret: str) -> "Client":
        basic = base64.b64encode(f"{name}:{secret}".encode()).decode()
        handshake = self.sending(f"Basic {basic}").call("Handshake", [b""])
        list(handshake)
        return self.sending(dict(handshake.initial_metadata())["authorization"])

    def info(self, command: bytes) -> Info:
        return Info(self.ask("GetFlightInfo", descriptor(command)))

    def schema(self, command: bytes) -> pa.Schema:
        return read_schema(field(self.ask("GetSchema", descriptor(command)), 1))

    def open(self, ticket: bytes) -> Iterator[bytes]:
        return self.call("DoGet", [encode({1: ticket})])

    def get(self, ticket: bytes) -> pa.Table:
        return read_table(self.open(ticket))

    def fetch(self, command: bytes) -> pa.Table:
        """Also checks, for every test, that the schema which comes is the one that was announced."""
        info = self.info(command)
        (ticket,) = info.tickets
        table = self.get(ticket)
        assert table.schema.equals(info.schema, check_metadata=True), f"{table.schema}\nis not\n{info.schema}"
        return table

    def query(self, sql: str) -> pa.Table:
        return self.fetch(statement(sql))

    def rows(self, sql: str) -> list[tuple]:
        return rows(self.query(sql))

    def column(self, sql: str) -> list:
        return [value for (value,) in self.rows(sql)]

    def put(self, command: bytes, table: pa.Table | None = None) -> bytes:
        return field(self.ask("DoPut", *upload(command, table)), 1)

    def update(self, sql: str) -> int:
        return field(self.put(pack("CommandStatementUpdate", {1: sql})), 1, 0)

    def ingest(self, name: str, table: pa.Table, mode: str = "create", schema: str | None = None) -> int:
        return field(self.put(ingestion(name, mode, schema), table), 1, 0)

    def act(self, name: str, body: bytes) -> list[bytes]:
        return [field(result, 1) for result in self.call("DoAction", [encode({1: name, 2: body})])]

    def prepare(self, sql: str) -> Prepared:
        (answer,) = self.act("CreatePreparedStatement", pack("ActionCreatePreparedStatementRequest", {1: sql}))
        result = unpack("ActionCreatePreparedStatementResult", answer)
        return Prepared(field(result, 1), read_schema(field(result, 2)), read_schema(field(result, 3)))

    def bind(self, prepared: Prepared, parameters: pa.Table) -> Prepared:
        return replace(prepared, handle=field(self.put(prepared.command, parameters), 1))

    def update_prepared(self, prepared: Prepared, parameters: pa.Table | None = None) -> int:
        return field(self.put(pack("CommandPreparedStatementUpdate", {1: prepared.handle}), parameters), 1, 0)

    def release(self, prepared: Prepared) -> None:
        self.act("ClosePreparedStatement", pack("ActionClosePreparedStatementRequest", {1: prepared.handle}))

    def cancel(self, info: Info) -> int:
        (result,) = self.act("CancelFlightInfo", encode({1: info.encoded}))
        return field(result, 1, 0)

    def cancel_query(self, info: Info) -> int:
        (result,) = self.act("CancelQuery", pack("ActionCancelQueryRequest", {1: info.encoded}))
        return field(unpack("ActionCancelQueryResult", result), 1, 0)


# Each way by which SQL reaches the server. A guard must stand in all of them.
ENTRIES = {
    "statement": Client.query,
    "prepared": lambda client, sql: client.fetch(client.prepare(sql).command),
    "update": Client.update,
    "prepared update": lambda client, sql: client.update_prepared(client.prepare(sql)),
    "plain command": lambda client, sql: client.fetch(sql.encode()),
    "plain ticket": lambda client, sql: client.get(sql.encode()),
}
QUERY_ENTRIES = {name: entry for name, entry in ENTRIES.items() if "update" not in name}
