"""FTP by pyftpdlib and SFTP by AsyncSSH. Each serves one folder on loopback, from a thread of the tests."""

import asyncio
import errno
import io
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import asyncssh
from pyftpdlib.authorizers import AuthenticationFailed, DummyAuthorizer
from pyftpdlib.filesystems import AbstractedFS
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

HOST = "127.0.0.1"
USER = "loader"
PASSWORD = "Tr0ub4dor-horse"


@dataclass
class FileServer:
    scheme: str
    root: Path
    port: int = 0
    password: str = PASSWORD
    offered_passwords: list[str] = field(default_factory=list)
    # The server's disk fails when so many bytes of a file have been read or written.
    fails_after: int | None = None

    def url(self, path: str, login: str = f"{USER}:{PASSWORD}") -> str:
        return f"{self.scheme}://{login}@{HOST}:{self.port}/{path}"

    def shown(self, path: str) -> str:
        return f"{self.scheme}://{HOST}:{self.port}/{path}"

    def put(self, files: dict[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def files(self) -> dict[str, bytes]:
        """The hidden ones too."""
        return {str(path.relative_to(self.root)): path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def accepts(self, user: str, password: str) -> bool:
        self.offered_passwords.append(password)
        return (user, password) == (USER, self.password)

    def touch_disk(self, offset: int) -> None:
        if self.fails_after is not None and offset >= self.fails_after:
            raise OSError(errno.EIO, "Input/output error")


@dataclass
class SftpServer(FileServer):
    user_keys: list[asyncssh.SSHKey] = field(default_factory=list)
    show_host_keys: Callable[..., None] = field(init=False)


@contextmanager
def running_ftp(root: Path) -> Iterator[FileServer]:
    root.mkdir()
    server, stopping = FileServer("ftp", root), threading.Event()

    class File(io.FileIO):
        def read(self, size=-1):
            server.touch_disk(self.tell())
            return super().read(size)

        def write(self, content):
            server.touch_disk(self.tell())
            return super().write(content)

    class Disk(AbstractedFS):
        def open(self, filename, mode):
            return File(filename, mode)

    class Users(DummyAuthorizer):
        def validate_authentication(self, username, password, handler):
            if username != "anonymous" and not server.accepts(username, password):
                raise AuthenticationFailed

    class Handler(FTPHandler):
        abstracted_fs = Disk
        authorizer = Users()
        auth_failed_timeout = 0
        use_sendfile = False

    Handler.authorizer.add_user(USER, PASSWORD, str(root), perm="elradfmw")
    Handler.authorizer.add_anonymous(str(root))
    listener = FTPServer((HOST, 0), Handler, ioloop=IOLoop())
    server.port = listener.address[1]

    def serve():
        while not stopping.is_set():
            listener.ioloop.loop(timeout=0.01, blocking=False)
        listener.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield server
    finally:
        stopping.set()
        thread.join()


@contextmanager
def running_sftp(root: Path) -> Iterator[SftpServer]:
    root.mkdir()
    server, started = SftpServer("sftp", root), Future()

    class Users(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def public_key_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return server.accepts(username, password)

        def validate_public_key(self, username, key):
            return username == USER and any(key.public_data == known.public_data for known in server.user_keys)

    class Disk(asyncssh.SFTPServer):
        def __init__(self, channel):
            super().__init__(channel, chroot=bytes(root))

        def read(self, file_obj, offset, size):
            server.touch_disk(offset)
            return super().read(file_obj, offset, size)

        def write(self, file_obj, offset, data):
            server.touch_disk(offset)
            return super().write(file_obj, offset, data)

    async def serve():
        keys, stopping = [asyncssh.generate_private_key("ssh-ed25519")], asyncio.Event()
        try:
            listener = await asyncssh.listen(
                HOST, 0, server_factory=Users, server_host_keys=keys, sftp_factory=Disk, gss_host=None
            )
        except Exception as error:
            return started.set_exception(error)
        server.port = listener.get_port()
        server.show_host_keys = lambda *keys: listener.update(server_host_keys=list(keys))
        started.set_result((asyncio.get_running_loop(), stopping))
        await stopping.wait()
        listener.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    loop, stopping = started.result()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(stopping.set)
        thread.join()
