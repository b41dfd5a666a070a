#include "policy/loader.hpp"

#include <algorithm>

#include "host/local.hpp"
#include "kernel/fd.hpp"
#include "policy/keys.hpp"
#include "policy/profiles.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// Files that each extend the next one twice would otherwise take for ever.
constexpr size_t kMaxDocuments = 256;

void reject_unknown_keys(Reader& reader, const json::Value& root) {
  std::vector<std::string_view> known;
  known.reserve(policy_keys().size());
  for (const Key& key : policy_keys()) known.push_back(key.name);
  try {
    reader.members(root, known);
  } catch (const Error& error) {
    fail("{}: {}", reader.origin().label, error.what());
  }
}

}  // namespace

PolicyLoader::PolicyLoader(Policy& policy) : PolicyLoader(policy, this_machine()) {}

bool PolicyLoader::names_a_file(std::string_view reference) {
  return reference.find('/') != std::string_view::npos || reference.ends_with(".json");
}

void PolicyLoader::merge_file(const std::string& file) {
  const Fd fd = open_path(file.c_str(), O_RDONLY | O_NOCTTY);
  if (fd.error() == ENOENT && builtin_profile(file))
    fail("there is no file {0}; for the profile of that name, use --profile {0}", file);
  require(check(fd.get(), "read the policy", file.c_str()));
  struct stat status {};
  require(fstat(fd.get(), &status), "read the policy", file.c_str());
  if (S_ISDIR(status.st_mode)) fail("{}: is a directory, not a policy file", file);
  const std::string identity = std::to_string(status.st_dev) + ':' + std::to_string(status.st_ino);
  merge(json::parse(read_up_to(fd.get(), json::kMaxBytes, file), file), {file, identity}, file);
}

void PolicyLoader::merge_profile(std::string_view name) {
  const Profile profile = find_profile(name);
  profile.file.empty() ? merge_builtin_profile(name) : merge_file(profile.file);
}

void PolicyLoader::merge_builtin_profile(std::string_view name) {
  const std::string label = text_of("profile {}", name);
  merge(json::parse(builtin_profile(name).value(), label), {label, label, Origin::Source::builtin_profile}, {});
}

void PolicyLoader::merge_text(std::string_view text, const std::string& name) {
  merge(json::parse(text, name), {name, name}, {});
}

void PolicyLoader::merge(const json::Value& root, Document document, const std::string& file) {
  if (std::any_of(open_.begin(), open_.end(), [&](const Document& d) { return d.identity == document.identity; })) {
    fail("a cycle: {} extends itself", document.name);
  }
  if (open_.size() == json::kMaxDepth) fail("policies extend each other more than {} levels deep", json::kMaxDepth);
  if (++merged_ > kMaxDocuments) fail("more than {} policies are merged", kMaxDocuments);

  Reader reader(document.name, PathExpander(machine_, file), document.source);
  open_.push_back(std::move(document));
  for (const Key& key : policy_keys()) {
    if (const json::Value* value = root.find(key.name)) {
      reader.within(*value,
                    [&] { key.read != nullptr ? key.read(reader, *value, policy_) : merge_bases(reader, *value); });
    }
    // Only after the version, because a file of a newer version should be reported as that, not by its new keys.
    if (&key == &policy_keys().front()) reject_unknown_keys(reader, root);
  }
  open_.pop_back();
}

void PolicyLoader::merge_bases(Reader& reader, const json::Value& bases) {
  for (const json::Value& base : Reader::items(bases)) {
    const std::string& reference = reader.string(base);
    if (names_a_file(reference) || reference.starts_with("${")) {
      merge_file(reader.expander().beside_file(reference));
    } else if (open_.back().source == Origin::Source::builtin_profile) {
      merge_builtin_profile(reference);
    } else {
      merge_profile(reference);
    }
  }
  policy_.description.clear();
}

}  // namespace sbx
