"""Copy a file to standard output as UTF-8. Arguments: its charset, of one byte a character, and the file."""

import sys
from pathlib import Path


def main(charset: str, source: str) -> None:
    with Path(source).open("rb") as file:
        while block := file.read(1 << 16):
            sys.stdout.buffer.write(block.decode(charset).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
