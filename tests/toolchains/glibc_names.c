// What a libcap.a that was built for glibc asks for, and musl lacks.
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>

#define FORWARD(call)      \
  va_list rest;            \
  va_start(rest, format);  \
  const int length = call; \
  va_end(rest);            \
  return length

int __asprintf_chk(char** text, int level, const char* format, ...) { FORWARD(vasprintf(text, format, rest)); }

int __sprintf_chk(char* text, int level, size_t room, const char* format, ...) {
  FORWARD(vsnprintf(text, room > 4096 ? 4096 : room, format, rest));
}

int __snprintf_chk(char* text, size_t size, int level, size_t room, const char* format, ...) {
  FORWARD(vsnprintf(text, size, format, rest));
}

FILE* fopen64(const char* path, const char* mode) { return fopen(path, mode); }
