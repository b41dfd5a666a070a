#include "util/error.hpp"

#include <cstring>

namespace sbx {

const char* error_text(int error) {
#ifdef __GLIBC__
  const char* text = strerrordesc_np(error);
  return text != nullptr ? text : "Unknown error";
#else
  return std::strerror(error);
#endif
}

std::string message_of(const Status& failure) {
  std::string message = text_of("cannot {}", failure.action);
  if (failure.subject != nullptr) message += text_of(" {}", failure.subject);
  if (failure.error != 0) message += text_of(": {}", error_text(failure.error));
  return message;
}

void require(const Status& status) {
  if (!status.ok()) throw Error(message_of(status), Error::Cause::system);
}

}  // namespace sbx
