"""Enough of the protobuf encoding for Flight's messages, so that the tests need no generated code."""

from collections import defaultdict

Value = int | str | bytes | None
SQL_PACKAGE = "type.googleapis.com/arrow.flight.protocol.sql."


def varint(number: int) -> bytes:
    number %= 1 << 64
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def encode(fields: dict[int, Value | list[Value]]) -> bytes:
    """A list is a repeated field, and `None` is an absent one."""
    parts = []
    for tag, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [varint(tag << 3), varint(value)]
            elif value is not None:
                data = value.encode() if isinstance(value, str) else value
                parts += [varint(tag << 3 | 2), varint(len(data)), data]
    return b"".join(parts)


def decode(data: bytes) -> defaultdict[int, list]:
    position = 0

    def number() -> int:
        nonlocal position
        value = shift = 0
        while True:
            byte = data[position]
            position += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << 64) if value >> 63 else value

    fields = defaultdict(list)
    while position < len(data):
        tag, kind = divmod(number(), 8)
        assert kind in (0, 2), f"field {tag} has the wire type {kind}, which Flight does not use"
        value = number()
        if kind == 2:
            value, position = data[position : position + value], position + value
        fields[tag].append(value)
    return fields


def field(data: bytes, tag: int, default: bytes | int = b""):
    return (decode(data)[tag] or [default])[-1]


def pack(name: str, fields: dict[int, Value | list[Value]] | None = None) -> bytes:
    """A Flight SQL message, in a `google.protobuf.Any`."""
    return encode({1: SQL_PACKAGE + name, 2: encode(fields or {})})


def unpack(name: str, data: bytes) -> bytes:
    assert field(data, 1).decode() == SQL_PACKAGE + name
    return field(data, 2)
