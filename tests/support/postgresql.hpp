#pragma once

namespace sbx::testing {

inline constexpr const char* kPathWithPostgreSql =
    "echo $PATH:$(ls -d $PREFIX/bin/usr/lib/postgresql/*/bin /usr/lib/postgresql/*/bin 2>&- | head -n 1)";

// Debian packages psql apart. This takes a port, a query and a text, and says whether the answer has that text.
inline constexpr const char* kPostgreSqlClient = R"(import socket, struct, sys
s = socket.socket(socket.AF_UNIX); s.connect(f"run/.s.PGSQL.{sys.argv[1]}")
def send(kind, body): s.sendall(kind + struct.pack("!I", len(body) + 4) + body)
send(b"", b"\0\3\0\0user\0boss\0database\0postgres\0\0"); send(b"Q", sys.argv[2].encode() + b"\0"); send(b"X", b"")
print(sys.argv[3].encode() in s.makefile("rb").read()))";

}  // namespace sbx::testing
