#include "policy/json.hpp"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>

#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::json {
namespace {

using Type = Value::Type;

// The library reports positions only with errors; this iterator tells how far it has read at any time.
class Cursor {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  Cursor(const char* at, const char** progress) : at_(at), progress_(progress) {}
  reference operator*() const { return *at_; }
  Cursor& operator++() {
    *progress_ = at_++;
    return *this;
  }
  bool operator==(const Cursor& other) const { return at_ == other.at_; }

 private:
  const char* at_;
  const char** progress_;
};

// Receives the library's SAX events.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view text, const std::string& name) : text_(text), name_(name) {}

  Value build() && {
    const char* const end = text_.data() + text_.size();
    nlohmann::json::sax_parse(Cursor(text_.data(), &last_read_), Cursor(end, &last_read_), this,
                              nlohmann::json::input_format_t::json, true, true);
    return std::move(root_);
  }

  bool null() { return add(Type::null, "null"); }
  bool boolean(bool value) { return add(Type::boolean, value ? "true" : "false"); }
  bool number_integer(int64_t value) { return add(Type::number, std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return add(Type::number, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& spelling) { return add(Type::number, spelling); }
  bool string(std::string& value) { return add(Type::string, without_nul(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_array(size_t /*size*/) { return open(Type::array); }
  bool start_object(size_t /*size*/) { return open(Type::object); }

  bool key(std::string& value) {
    key_ = without_nul(value);
    key_line_ = line();
    return true;
  }

  bool end_array() {
    open_.pop_back();
    return true;
  }

  bool end_object() {
    std::vector<const Value*> members;
    members.reserve(open_.back()->children.size());
    for (const Value& member : open_.back()->children) members.push_back(&member);
    std::sort(members.begin(), members.end(),
              [](auto* a, auto* b) { return std::tie(a->key, a) < std::tie(b->key, b); });
    const auto twin =
        std::adjacent_find(members.begin(), members.end(), [](auto* a, auto* b) { return a->key == b->key; });
    if (twin != members.end()) {
      fail("{}:{}: duplicate key {}; it is also on line {}", name_, twin[1]->line, in_quotes(twin[0]->key),
           twin[0]->line);
    }
    return end_array();
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    const std::string_view before = trim({text_.data(), last_read_});
    if ((*last_read_ == '}' || *last_read_ == ']') && before.ends_with(',')) {
      fail("{}:{}: trailing comma before '{}'; remove it", name_, 1 + std::count(text_.data(), &before.back(), '\n'),
           *last_read_);
    }
    std::string_view cause = error.what();
    if (const size_t dash = cause.find(" - "); dash != std::string_view::npos) cause.remove_prefix(dash + 3);
    fail("{}:{}: invalid JSON: {}", name_, line(), cause.substr(0, 200));
  }

 private:
  uint32_t line() {
    line_ += static_cast<uint32_t>(std::count(counted_, last_read_, '\n'));
    counted_ = last_read_;
    return line_;
  }

  std::string_view without_nul(std::string_view value) {
    if (value.find('\0') != std::string_view::npos) fail("{}:{}: a string holds a NUL character", name_, line());
    return value;
  }

  bool add(Type type, std::string_view text) {
    if (++count_ > kMaxValues) fail("{}:{}: more than {} values", name_, line(), kMaxValues);
    const bool member = !open_.empty() && open_.back()->type == Type::object;
    Value& value = open_.empty() ? root_ : open_.back()->children.emplace_back();
    value.type = type;
    value.line = member ? key_line_ : line();
    value.text = text;
    if (member) value.key = key_;
    return true;
  }

  bool open(Type type) {
    if (open_.size() == kMaxDepth) fail("{}:{}: nested more than {} levels deep", name_, line(), kMaxDepth);
    add(type, {});
    open_.push_back(open_.empty() ? &root_ : &open_.back()->children.back());
    return true;
  }

  std::string_view text_;
  const std::string& name_;
  const char* last_read_ = text_.data();
  const char* counted_ = text_.data();
  uint32_t line_ = 1;
  uint32_t key_line_ = 1;
  std::string key_;
  size_t count_ = 0;
  Value root_;
  std::vector<Value*> open_;
};

void write_string(std::string_view text, std::string& out) {
  try {
    out += nlohmann::json(text).dump(-1, ' ', printable(text) != text);
  } catch (const nlohmann::json::type_error&) {
    fail("{} is not valid UTF-8, so JSON cannot hold it", in_quotes(text));
  }
}

constexpr size_t kOneLine = SIZE_MAX;  // in place of an indent

void write_value(const Value& value, size_t indent, std::string& out) {
  constexpr size_t kShortList = 80;
  if (value.type == Type::string) return write_string(value.text, out);
  if (value.type != Type::array && value.type != Type::object) {
    out += value.type == Type::null ? "null" : value.text;
    return;
  }
  const bool object = value.type == Type::object;
  const bool breaks = indent != kOneLine && (object || write_line(value).size() > kShortList);
  out += object ? '{' : '[';
  for (const Value& child : value.children) {
    if (&child != value.children.data()) out += breaks ? "," : ", ";
    if (breaks) out.append(1, '\n').append(indent + 2, ' ');
    if (object) {
      write_string(child.key, out);
      out += ": ";
    }
    write_value(child, breaks ? indent + 2 : kOneLine, out);
  }
  if (breaks && !value.children.empty()) out.append(1, '\n').append(indent, ' ');
  out += object ? '}' : ']';
}

}  // namespace

Value Value::lossy_string(std::string_view value) {
  return string(is_utf8(value) ? std::string(value) : printable(value));
}

Value& Value::add(std::string_view name, Value member) {
  member.key = name;
  if (member.type != Type::null) children.push_back(std::move(member));
  return *this;
}

const Value* Value::find(std::string_view name) const {
  const auto found =
      std::find_if(children.begin(), children.end(), [&](const Value& child) { return child.key == name; });
  return found == children.end() ? nullptr : &*found;
}

Value parse(std::string_view text, const std::string& name) {
  if (text.size() > kMaxBytes) fail("{}: larger than the limit of {} MiB", name, kMaxBytes >> 20);
  if (trim(text).empty()) fail("{}: the file is empty; it should hold a JSON object", name);
  const bool marked = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
  if (marked || (text.size() >= 2 && (text[0] == '\0') != (text[1] == '\0'))) {
    fail("{}: the file is UTF-16; save it as UTF-8", name);
  }
  // The library would take a NUL for the end, and ignore what follows.
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    fail("{}:{}: a NUL byte; this is not a text file", name, 1 + std::count(text.data(), &text[nul], '\n'));
  }
  return TreeBuilder(text, name).build();
}

std::string write_line(const Value& value) {
  std::string out;
  write_value(value, kOneLine, out);
  return out + '\n';
}

bool has_comments(std::string_view text) { return !text.empty() && !nlohmann::json::accept(text); }

std::string write(const Value& value) {
  std::string out;
  write_value(value, 0, out);
  return out + '\n';
}

}  // namespace sbx::json
