"""A project with one graph, `g`, which copies the rows of a reader to a writer."""

import io
import zipfile
from xml.sax.saxutils import quoteattr

import pyarrow.parquet
from remote_project import RemoteProject


def element(tag: str, **attributes: object) -> str:
    return f"<{tag} {' '.join(f'{name}={quoteattr(str(value))}' for name, value in attributes.items())}/>"


def field(name: str, kind: str = "string", **attributes: object) -> str:
    return element("Field", name=name, type=kind, **attributes)


def node(kind: str, url: str, **attributes: object) -> dict:
    return {"type": kind, "fileURL": url} | attributes


def text_reader(url: str, **attributes: object) -> dict:
    return node("FLAT_FILE_READER", url, **attributes)


def text_writer(url: str, **attributes: object) -> dict:
    return node("FLAT_FILE_WRITER", url, **attributes)


def zipped(entries: dict[str, str | bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


NUMBER = field("n", "integer")
# Enough for many blocks, and many packets.
MANY_NUMBERS = "".join(f"{number}\n" for number in range(200_000))


class GraphProject(RemoteProject):
    def content(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def graph(self, *copies: tuple[dict, dict], fields: str = NUMBER, declarations: str = "") -> None:
        """Each copy is a reader and a writer. All are in one phase."""
        lines = [f'<Graph><Global>{declarations}<Metadata id="m">{fields}</Metadata></Global><Phase>']
        for number, (reader, writer) in enumerate(copies):
            lines += [
                element("Node", id=f"read{number}", **reader),
                element("Node", id=f"write{number}", **writer),
                element("Edge", id=f"e{number}", fromNode=f"read{number}:0", toNode=f"write{number}:0", meta="m"),
            ]
        self.write({"graphs/g.grf": "\n".join([*lines, "</Phase></Graph>\n"])})

    def copy(self, reader: dict, writer: dict, fields: str = NUMBER) -> None:
        self.graph((reader, writer), fields=fields)
        self.run("run", "g")

    def copy_fails(self, reader: dict, writer: dict, fields: str = NUMBER) -> str:
        """Gives the message, without the quoted lines of the graph."""
        self.graph((reader, writer), fields=fields)
        return "\n".join(line for line in self.fails("run", "g").splitlines() if "<Node " not in line)

    def read(self, reader: dict, fields: str = NUMBER) -> list[tuple]:
        """The rows as Python's own values."""
        self.copy(reader, node("PARQUET_WRITER", "read.parquet"), fields)
        return [
            tuple(row.values()) for row in pyarrow.parquet.ParquetFile(self.root / "read.parquet").read().to_pylist()
        ]

    def read_fails(self, reader: dict, fields: str = NUMBER) -> str:
        message = self.copy_fails(reader, text_writer("never.csv"), fields)
        assert not (self.root / "never.csv").exists()
        return message

    def numbers(self, url: str) -> list[int]:
        return [number for (number,) in self.read(text_reader(url))]

    def send(self, text: str, writer: dict, fields: str = NUMBER) -> None:
        """Gives the writer the rows of this text."""
        self.write({"in.csv": text})
        self.copy(text_reader("in.csv", quotedStrings="true", quoteChar='"'), writer, fields)

    def send_fails(self, text: str, writer: dict, fields: str = NUMBER) -> str:
        self.write({"in.csv": text})
        return self.copy_fails(text_reader("in.csv"), writer, fields)
