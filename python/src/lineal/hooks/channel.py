"""Messages to and from the engine: the two lengths, a JSON header, and a body of Arrow IPC or of JSON text."""

import json
import os
import struct
from typing import Any

Header = dict[str, Any]

_LENGTHS = struct.Struct("<IQ")


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        # Plain files, which a script's `socket.setdefaulttimeout` cannot affect.
        self._reader = open(descriptor, "rb", closefd=False)  # noqa: SIM115
        self._writer = open(descriptor, "wb", closefd=False)  # noqa: SIM115

    def send(self, header: Header, body: bytes = b"") -> None:
        text = json.dumps(header, ensure_ascii=False).encode()
        self._writer.write(_LENGTHS.pack(len(text), len(body)) + text)
        self._writer.write(body)
        self._writer.flush()

    def receive(self) -> tuple[Header, bytes]:
        """Raises `EOFError` when the engine has shut its end."""
        header_length, body_length = _LENGTHS.unpack(self._read(_LENGTHS.size))
        return json.loads(self._read(header_length)), self._read(body_length)

    def _read(self, length: int) -> bytes:
        data = self._reader.read(length)
        if len(data) < length:
            raise EOFError("the engine has closed the channel")
        return data
