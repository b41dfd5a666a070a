#!/usr/bin/env python3
"""embed.py OUTPUT FUNCTION FILE...: writes C++ that defines one of the functions of embedded.hpp."""
import sys
from pathlib import Path

BYTES_PER_LINE = 32


def literal(content: bytes) -> str:
    lines = (content[at:at + BYTES_PER_LINE] for at in range(0, len(content), BYTES_PER_LINE))
    return "\n".join('"' + "".join(f"\\{byte:03o}" for byte in line) + '"' for line in lines)


def row(path: Path) -> str:
    content = path.read_bytes()
    return f'{{"{path.stem}", {{{literal(content)}, {len(content)}}}}},\n'


def main(output: str, function: str, *files: str) -> None:
    Path(output).write_text(
        '#include "util/embedded.hpp"\n'
        f"std::span<const sbx::EmbeddedFile> sbx::{function}() {{\n"
        f"static constexpr EmbeddedFile kFiles[] = {{\n{''.join(row(Path(file)) for file in files)}}};\n"
        "return kFiles;\n}\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
