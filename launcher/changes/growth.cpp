#include "changes/growth.hpp"

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "kernel/fd.hpp"
#include "util/content.hpp"
#include "util/error.hpp"

namespace sbx::changes {
namespace {

// JSON can spell any letter as \u00XX.
std::string with_plain_letters(std::string_view line) {
  constexpr std::string_view kEscape = "\\u00";
  std::string plain;
  for (size_t at = 0; (at = line.find(kEscape)) != std::string_view::npos;) {
    const std::string_view digits = line.substr(at + kEscape.size(), 2);
    unsigned char letter = 0;
    std::from_chars(digits.begin(), digits.end(), letter, 16);
    plain.append(line.substr(0, at)).append(1, static_cast<char>(letter));
    line.remove_prefix(at + kEscape.size() + digits.size());
  }
  return plain.append(line);
}

// The whole lines that are not refused.
class AdmittedLines {
 public:
  AdmittedLines(int file, const std::vector<std::string>& refuse, const std::string& name)
      : file_(file), refuse_(refuse), name_(name) {}

  std::optional<std::string> next() {
    for (;;) {
      auto line = next_line();
      const std::string plain = with_plain_letters(line.value_or(""));
      const auto is_in_it = [&](const std::string& word) { return plain.find('"' + word + '"') != std::string::npos; };
      if (std::ranges::none_of(refuse_, is_in_it)) return line;
    }
  }

  // Once next() has come to the end.
  bool ends_within_a_line() const { return !buffer_.empty(); }

 private:
  std::optional<std::string> next_line() {
    constexpr size_t kChunk = 64 << 10;
    constexpr size_t kLongest = 128 << 20;
    size_t end = buffer_.find('\n');
    while (end == std::string::npos) {
      const size_t had = buffer_.size();
      if (had > kLongest) fail("it has a line of more than {} MiB", kLongest >> 20);
      buffer_.resize(had + kChunk);
      const auto count = require(pread(file_, &buffer_[had], kChunk, offset_), "read", name_.c_str());
      buffer_.resize(had + static_cast<size_t>(count));
      if (count == 0) return std::nullopt;
      offset_ += count;
      end = buffer_.find('\n', had);
    }
    std::string line = buffer_.substr(0, end + 1);
    buffer_.erase(0, end + 1);
    return line;
  }

  int file_;
  const std::vector<std::string>& refuse_;
  const std::string& name_;
  std::string buffer_;
  off_t offset_ = 0;
};

bool append_lines(int from, int to, const std::vector<std::string>& refuse, const std::string& name) {
  AdmittedLines longer(from, refuse, name);
  AdmittedLines shorter(to, refuse, name);
  auto line = longer.next();
  for (std::optional<std::string> present; line && (present = shorter.next()); line = longer.next()) {
    if (line != present) return false;
  }
  if (line && shorter.ends_within_a_line()) return false;
  require(lseek(to, 0, SEEK_END), "write", name.c_str());
  for (; line; line = longer.next()) require(check(write_all(to, *line), "write", name.c_str()));
  return true;
}

bool append_bytes(int from, int to, const std::string& name) {
  if (!starts_alike(from, to, name)) return false;
  const off_t size = require(lseek(from, 0, SEEK_END), "read", name.c_str());
  for (off_t done = require(lseek(to, 0, SEEK_END), "write", name.c_str()); done < size;) {
    if (require(sendfile(to, from, &done, static_cast<size_t>(size - done)), "write", name.c_str()) == 0) break;
  }
  return true;
}

}  // namespace

bool append_growth(int from, int to, const std::vector<std::string>& refuse, const std::string& name) {
  struct stat source {};
  struct stat before {};
  require(fstat(from, &source), "examine", name.c_str());
  require(fstat(to, &before), "examine", name.c_str());
  try {
    if (!(refuse.empty() ? append_bytes(from, to, name) : append_lines(from, to, refuse, name))) return false;
  } catch (const Error&) {
    // Half a line would stand in the way of the next try.
    require(ftruncate(to, before.st_size), "write", name.c_str());
    throw;
  }
  if (lseek(to, 0, SEEK_END) == before.st_size) return true;
  // Agents list their conversations by these.
  const timespec times[] = {source.st_atim, source.st_mtim};
  futimens(to, times);
  require(fsync(to), "write", name.c_str());
  return true;
}

}  // namespace sbx::changes
