// The few libc functions that the compiler and <string_view> emit calls to. They are not exported.
#include <cstddef>

extern "C" {

void* memset(void* target, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) static_cast<char*>(target)[i] = static_cast<char>(value);
  return target;
}

void* memcpy(void* target, const void* source, size_t size) {
  for (size_t i = 0; i < size; ++i) static_cast<char*>(target)[i] = static_cast<const char*>(source)[i];
  return target;
}

int memcmp(const void* left, const void* right, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    const int difference = static_cast<const unsigned char*>(left)[i] - static_cast<const unsigned char*>(right)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

int bcmp(const void* left, const void* right, size_t size) { return memcmp(left, right, size); }

const void* memchr(const void* bytes, int wanted, size_t size) {
  for (const char* at = static_cast<const char*>(bytes); size > 0; --size, ++at) {
    if (*at == static_cast<char>(wanted)) return at;
  }
  return nullptr;
}

size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != '\0') ++length;
  return length;
}

}  // extern "C"
