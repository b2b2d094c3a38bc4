"""A model of a disk, which says what a folder may hold after a power cut.

It promises only what POSIX does. A file's content lasts once the file is synced, and a name once its folder is. Of the
changes since, any may last, whatever their order. A rename within a folder lasts whole or not at all.
"""

from collections.abc import Callable
from pathlib import Path, PurePath

from shim import Call

# The content of each file by its path, and None for a folder.
Image = dict[PurePath, bytes | None]


class File:
    def __init__(self, content: bytes = b"") -> None:
        self.synced = content
        # The bytes written at an offset, or None where the file was cut to that length.
        self.changes: list[tuple[int, bytes | None]] = []

    def content(self, lasts: Callable[[], bool]) -> bytes:
        content = self.synced
        for offset, data in self.changes:
            if lasts():
                head = content[:offset].ljust(offset, b"\0")
                content = head if data is None else head + data + content[offset + len(data) :]
        return content


class Folder:
    def __init__(self, path: Path | None = None) -> None:
        found = path.iterdir() if path else ()
        self.synced = {entry.name: Folder(entry) if entry.is_dir() else File(entry.read_bytes()) for entry in found}
        self.changes: list[dict[str, File | Folder | None]] = []

    def content(self, lasts: Callable[[], bool]) -> dict[str, "File | Folder"]:
        entries = dict(self.synced)
        for change in self.changes:
            if lasts():
                entries |= change
        return {name: entry for name, entry in sorted(entries.items()) if entry}

    def image(self, lasts: Callable[[], bool]) -> Image:
        image: Image = {}
        for name, entry in self.content(lasts).items():
            if isinstance(entry, Folder):
                image[PurePath(name)] = None
                image |= {name / path: content for path, content in entry.image(lasts).items()}
            # SQLite writes its index of the log through a mapping, and builds it anew after a crash.
            elif not name.endswith("-shm"):
                image[PurePath(name)] = entry.content(lasts)
        return image


def always() -> bool:
    return True


def never() -> bool:
    return False


def find(entry: File | Folder, path: PurePath) -> File | Folder:
    for name in path.parts:
        entry = entry.content(always)[name]
    return entry


def apply(root: Folder, call: Call) -> None:
    folder, name = find(root, call.path.parent), call.path.name
    match call.name:
        case "create":
            folder.changes.append({name: File()})
        case "mkdir":
            folder.changes.append({name: Folder()})
        case "unlink":
            folder.changes.append({name: None})
        case "rename" | "link":
            target = PurePath(call.detail)
            new_folder, change = find(root, target.parent), {target.name: find(root, call.path)}
            new_folder.changes.append(change)
            if call.name == "rename" and new_folder is folder:
                change[name] = None
            elif call.name == "rename":
                folder.changes.append({name: None})
        case "write":
            find(root, call.path).changes.append((call.number, bytes.fromhex(call.detail)))
        case "truncate":
            find(root, call.path).changes.append((call.number, None))
        case "sync":
            entry = find(root, call.path)
            entry.synced, entry.changes = entry.content(always), []


def write_out(image: Image, root: Path) -> None:
    root.mkdir()
    for path, content in image.items():
        if content is None:
            (root / path).mkdir()
        else:
            (root / path).write_bytes(content)
