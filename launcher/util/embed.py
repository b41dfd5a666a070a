#!/usr/bin/env python3
"""embed.py OUTPUT FUNCTION FILE...: writes C++ that defines one of the functions of embedded.hpp."""
import hashlib
import json
import sys
from pathlib import Path


def inclusion(symbol: str, path: Path) -> str:
    """The assembler reads the file. Its digest is there for compiler caches, which do not."""
    lines = [f'.pushsection .rodata.{symbol},"a"', f".globl {symbol}", f".hidden {symbol}", f"{symbol}:",
             f".incbin {json.dumps(str(path), ensure_ascii=False)}", ".byte 0",
             f"/* {hashlib.sha256(path.read_bytes()).hexdigest()} */", ".popsection", ""]
    text = json.dumps("\n".join(lines), ensure_ascii=False)
    return f'asm({text});\nextern "C" __attribute__((visibility("hidden"))) const char {symbol}[];\n'


def main(output: str, function: str, *files: str) -> None:
    paths = {f"sbx_{function}_{number}": Path(file) for number, file in enumerate(files)}
    rows = "".join(f'{{"{path.stem}", {{{symbol}, {path.stat().st_size}}}}},\n' for symbol, path in paths.items())
    Path(output).write_text(
        '#include "util/embedded.hpp"\n'
        + "".join(inclusion(symbol, path) for symbol, path in paths.items())
        + f"std::span<const sbx::EmbeddedFile> sbx::{function}() {{\n"
        f"static constexpr EmbeddedFile kFiles[] = {{\n{rows}}};\n"
        "return kFiles;\n}\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
