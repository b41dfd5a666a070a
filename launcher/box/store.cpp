#include "box/store.hpp"

#include <sys/file.h>

#include "host/local.hpp"
#include "host/resolver.hpp"
#include "policy/reader.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::box {
namespace {

using json::Value;

constexpr uint64_t kVersion = 1;
constexpr std::string_view kSuffix = ".json";
constexpr size_t kLongestName = 64;

std::string boxes_in(const std::optional<std::string>& directory) {
  if (!directory) fail("boxes need a place: set HOME");
  return *directory + "/boxes";
}

const std::string& plain(const std::string& name) {
  if (is_plain_word(name) && name.size() <= kLongestName) return name;
  fail("{} cannot name a box; use up to {} letters, digits, - and _", in_quotes(name), kLongestName);
}

void read_member(Reader& reader, const Value& member, Box& box) {
  if (member.key == "created") box.created = parse_number(reader.number(member), UINT64_MAX - 1).value_or(0);
  if (member.key == "agent") box.agent = reader.string(member);
  if (member.key == "user") box.user = reader.string(member);
  if (member.key == "policy") reader.members(box.policy = member);
  if (member.key != "projects") return;
  for (const Value& project : reader.members(member)) {
    const std::string& access = reader.string(project);
    if (!project.key.starts_with('/') || (access != "rw" && access != "ro"))
      fail("expected an absolute path with \"rw\" or \"ro\"");
    box.projects[project.key] = access == "rw";
  }
}

Box read_box(const std::string& name) {
  constexpr std::string_view kKeys[] = {"version", "created", "agent", "user", "projects", "policy"};
  const std::string file = definition_of(name);
  if (!link_status_of(file))
    fail("there is no box {}; `sbx-launch box list` shows those that there are", in_quotes(name));
  const auto text = read_small_file(file);
  if (!text) fail("{}: it is not a file that can be read", file);
  const Value document = json::parse(*text, file);
  const Value* const version = document.find("version");
  if (version == nullptr || document.find("policy") == nullptr) fail("{}: it is not a box's definition", file);
  if (version->text != std::to_string(kVersion))
    fail("{}: version {} is not one that this sbx reads; upgrade sbx", file, version->text);

  Reader reader(file, PathExpander(this_machine(), file));
  Box box{name};
  reader.within(document, [&] { reader.members(document, kKeys); });
  for (const Value& member : document.children) reader.within(member, [&] { read_member(reader, member, box); });
  return box;
}

}  // namespace

std::string definition_of(const std::string& name) {
  return text_of("{}/{}{}", boxes_in(config_directory()), plain(name), kSuffix);
}

std::string home_of(const std::string& name) {
  return text_of("{}/{}", resolve_path(boxes_in(data_directory())).path, plain(name));
}

std::vector<std::string> own_directories() {
  std::vector<std::string> directories;
  for (const auto& directory : {config_directory(), data_directory(), state_directory()}) {
    if (directory) directories.push_back(resolve_path(*directory).path);
  }
  return directories;
}

std::vector<std::string> box_names() {
  std::vector<std::string> names;
  for (const std::string& file : list_directory(boxes_in(config_directory())).value_or(std::vector<std::string>())) {
    if (file.ends_with(kSuffix) && is_plain_word(file)) names.push_back(file.substr(0, file.size() - kSuffix.size()));
  }
  return names;
}

Box load_box(const std::optional<std::string>& name) {
  if (name) return read_box(*name);
  std::optional<Box> newest;
  for (const std::string& candidate : box_names()) {
    Box box = read_box(candidate);
    if (!newest || box.created > newest->created) newest = std::move(box);
  }
  if (!newest) fail("there is no box yet; make one with `sbx-launch box create NAME`");
  return std::move(*newest);
}

Fd lock_boxes() {
  const std::string directory = boxes_in(config_directory());
  make_directories(directory, S_IRWXU);
  Fd lock = open_path(directory.c_str(), O_RDONLY | O_DIRECTORY);
  require(check(lock.get(), "open", directory.c_str()));
  require(flock(lock.get(), LOCK_EX), "lock", directory.c_str());
  return lock;
}

void save_box(const Box& box) {
  Value projects = Value::object();
  for (const auto& [path, writable] : box.projects) projects.add(path, Value::string(writable ? "rw" : "ro"));
  Value document = Value::object();
  document.add("version", Value::number(kVersion))
      .add("created", Value::number(box.created))
      .add("agent", Value::string(box.agent));
  if (!box.user.empty()) document.add("user", Value::string(box.user));
  document.add("projects", std::move(projects)).add("policy", box.policy);
  replace_file(definition_of(box.name), json::write(document));
}

Fd lock_home(const std::string& name, bool alone) {
  Fd home = open_path(home_of(name).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  require(check(home.get(), "open the box's home", home_of(name).c_str()));
  return flock(home.get(), (alone ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0 ? std::move(home) : Fd();
}

}  // namespace sbx::box
