#include "control/protocol.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/path.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

// In the order of Request::Verb.
constexpr std::string_view kVerbs[] = {"describe", "exec", "stop", "allow", "revoke", "decline", "log", "questions"};

template <typename Enum>
Enum known_word(std::span<const std::string_view> known, std::string_view word) {
  const auto found = std::ranges::find(known, word);
  if (found == known.end())
    fail("this sandbox was started by sbx {}, which does not know {}; start it again", SBX_VERSION, in_quotes(word));
  return static_cast<Enum>(found - known.begin());
}

class WordReader {
 public:
  explicit WordReader(std::span<const std::string> words) : rest_(words) {}

  const std::string& next() {
    if (rest_.empty()) fail("a control message is cut short");
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  uint64_t number(uint64_t most) {
    const auto value = parse_number(next(), most);
    if (!value) fail("a control message has text in the place of a number");
    return *value;
  }

  Words list() {
    Words items;
    for (uint64_t left = number(UINT32_MAX); left > 0; --left) items.push_back(next());
    return items;
  }

 private:
  std::span<const std::string> rest_;
};

void add_list(const Words& items, Words& words) {
  words.push_back(std::to_string(items.size()));
  words.insert(words.end(), items.begin(), items.end());
}

Grant read_grant(WordReader& reader) {
  Grant grant{known_word<Grant::Kind>(kGrantFlags, reader.next()), reader.next(), reader.next()};
  if (grant.kind == Grant::Kind::host) grant.subject = HostRule::parse(grant.subject).text();
  if (grant.kind == Grant::Kind::port) grant.subject = text_of_publication(parse_publication(grant.subject));
  if (!grant.is_path()) return grant;
  const std::string& path = grant.subject;
  if (!grant.named.starts_with('/') || join_path("/", path) != path || (path + '/').find("/../") != std::string::npos)
    fail("{} is not an absolute path without detours", in_quotes(path));
  return grant;
}

bool has_grant(Request::Verb verb) { return verb >= Request::Verb::allow && verb <= Request::Verb::decline; }

}  // namespace

std::string_view Grant::flag() const { return kGrantFlags[static_cast<size_t>(kind)]; }

std::string Grant::as_flags() const { return text_of("{} {}", flag(), shell_word(is_path() ? named : subject)); }

Words Request::words() const {
  const std::string name(kVerbs[static_cast<size_t>(verb)]);
  if (has_grant(verb)) return {name, std::string(grant.flag()), grant.subject, grant.named};
  return {name, is_marked ? "1" : "0"};
}

Request Request::parse(std::span<const std::string> words) {
  WordReader reader(words);
  Request request{known_word<Verb>(kVerbs, reader.next())};
  if (has_grant(request.verb)) request.grant = read_grant(reader);
  if (!has_grant(request.verb)) request.is_marked = reader.number(1) != 0;
  if (request.verb == Verb::decline && request.grant.kind != Grant::Kind::host) fail("only a host can be declined");
  return request;
}

std::string ExecOrder::identity_of(const char* directory) {
  struct stat status {};
  const Fd opened = open_path(directory, O_RDONLY | O_DIRECTORY);
  return fstat(opened.get(), &status) == 0 ? text_of("{}:{}", status.st_dev, status.st_ino) : "";
}

std::string ExecOrder::bytes() const {
  Words words{terminals, term, directory, directory_id};
  add_list(command, words);
  return bytes_of_words(words);
}

ExecOrder ExecOrder::parse(std::string_view bytes) {
  const Words words = words_in(bytes);
  WordReader reader(words);
  ExecOrder order{reader.next(), reader.next(), reader.next(), reader.next(), reader.list()};
  if (order.terminals.find_first_not_of("012") != std::string::npos) fail("a control message names no stream");
  return order;
}

Words Description::words() const {
  constexpr size_t kRoomForEachList = kLongestPacket / 3;
  Words words{name, directory, std::to_string(started), box, std::to_string(questions)};
  for (const Words* list : {&projects, &command}) {
    Words fitting;
    for (size_t room = kRoomForEachList; fitting.size() < list->size() && room > 1; room -= fitting.back().size() + 1)
      fitting.push_back((*list)[fitting.size()].substr(0, room - 1));
    add_list(fitting, words);
  }
  return words;
}

Description Description::parse(std::span<const std::string> words) {
  WordReader reader(words);
  return {reader.next(), 0,
          reader.next(), static_cast<time_t>(reader.number(UINT32_MAX)),
          reader.next(), reader.number(UINT32_MAX),
          reader.list(), reader.list()};
}

// A service that was started in / is not every directory's.
bool Description::is_of(std::string_view place) const {
  return place == directory ||
         std::ranges::any_of(projects, [&](const std::string& project) { return is_within(place, project); });
}

}  // namespace sbx::control
