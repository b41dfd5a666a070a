#include "plan/system_files.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/text.hpp"
#include "plan/project.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr const char* kSystemPrograms[] = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};

// Distributions make these links to places outside /etc and /usr.
constexpr const char* kSystemSettings[] = {"/etc",
                                           "/etc/resolv.conf",
                                           "/etc/hosts",
                                           "/etc/localtime",
                                           "/etc/ssl/certs",
                                           "/etc/ssl/cert.pem",
                                           "/etc/ssl/ca-bundle.pem",
                                           "/etc/ssl/certs/ca-certificates.crt"};

// Whether this user can read nothing in it that others cannot, and can reach no service but the resolver.
bool holds_nothing_private(const Machine& machine, const std::string& directory, size_t& budget) {
  const auto entries = machine.list_entries(directory);
  if (!entries || entries->size() > budget) return false;
  budget -= entries->size();
  return std::ranges::all_of(*entries, [&](const DirectoryEntry& entry) {
    const std::string path = join_path(directory, entry.name);
    const auto status = machine.link_status_of(path);
    if (!status || S_ISLNK(status->st_mode)) return true;
    if (S_ISSOCK(status->st_mode)) {
      return std::ranges::find(kResolverSocketDirectories, directory) != std::end(kResolverSocketDirectories) ||
             !machine.permits(path, W_OK);
    }
    if (!machine.permits(path, S_ISDIR(status->st_mode) ? X_OK : R_OK)) return true;
    return (status->st_mode & S_IROTH) != 0 &&
           (!S_ISDIR(status->st_mode) || holds_nothing_private(machine, path, budget));
  });
}

// Resolvers replace their file, and a rule or a mount would stay with the old one. So its directory is granted, where
// that is the resolver's own.
std::optional<std::string> directory_of_resolver(Resolver& resolver, const GrantsByPath& granted) {
  size_t budget = 32;
  const ResolvedPath file = resolver.resolve("/etc/resolv.conf");
  std::string directory(parent_of(file.path));
  if (file.links.empty() || !file.exists() || !permissions_at(granted, directory).empty()) return std::nullopt;
  const auto status = resolver.machine().status_of(directory);
  const bool is_shared = !status || (status->st_mode & S_IWOTH) != 0 || parent_of(directory) == "/" ||
                         is_home_or_above(directory, resolver);
  if (is_shared || !holds_nothing_private(resolver.machine(), directory, budget)) return std::nullopt;
  return directory;
}

// Asking costs as much as a launch, and most hosts have nobody to ask.
bool has_directory_service(const Machine& machine) {
  const std::string settings = machine.read_small_file("/etc/nsswitch.conf").value_or("");
  for (std::string_view line : split(settings, "\n")) {
    line = trim(line.substr(0, line.find('#')));
    if (!take_prefix(line, "passwd:")) continue;
    return std::ranges::any_of(split(line, " \t"), [&](std::string_view source) {
      return source == "systemd" ? machine.status_of("/run/systemd/userdb").has_value()
                                 : source != "files" && !source.starts_with('[');
    });
  }
  return false;
}

bool is_partly_hidden(const ResolvedPath& path, const PathRules& rules) {
  const auto is_hidden = [&](std::string_view place) {
    return find_enclosing(rules.hidden, place) != rules.hidden.end();
  };
  const auto inner = rules.hidden.lower_bound(path.path);
  return is_hidden(path.path) || (inner != rules.hidden.end() && is_within(inner->first, path.path)) ||
         std::ranges::any_of(path.links, is_hidden, &Symlink::path);
}

}  // namespace

void add_system(Resolver& resolver, GrantsByPath& granted) {
  const auto add = [&](std::string_view path, Permissions permissions) {
    PathGrant grant{resolver.resolve(path), permissions, Grantor::rule, false, true, {"system"}};
    if (grant.exists()) add_up(granted, std::move(grant));
  };
  for (const char* path : kSystemPrograms) add(path, kReadExecute);
  for (const char* path : kSystemSettings) add(path, kRead);
  if (const auto directory = directory_of_resolver(resolver, granted)) add(*directory, kRead);
}

void add_locale_data(const Policy& policy, Resolver& resolver, PathRules& rules) {
  if (!policy.has_path_rules() || policy.system || !policy.promises.value_or(kAllPromises).has(Promise::rpath)) return;
  const auto is_readable = [&](std::string_view path) { return permissions_at(rules.granted, path).has(kRead); };
  std::vector<PathGrant> grants;
  for (const std::string_view path : kLocaleData) {
    if (is_readable(path) && rules.hidden.empty()) continue;
    PathGrant grant{resolver.resolve(path), kRead, Grantor::rule, false, true, {"locales and time zones"}};
    if (!grant.exists() || (grant.is_directory() && path == kLocalTime)) continue;
    if (is_partly_hidden(grant, rules)) return;  // one leads to another
    // A private root gets its links from the grants.
    const bool is_needed = !is_readable(path) && (policy.private_root || !is_readable(grant.path));
    if (is_needed && replaceable_link(grant, policy, rules) == nullptr) grants.push_back(std::move(grant));
  }
  for (const PathGrant& grant : grants) {
    const auto [slot, is_new] = rules.granted.try_emplace(grant.path, grant);
    if (!is_new) slot->second.links.insert(slot->second.links.end(), grant.links.begin(), grant.links.end());
  }
}

void replace_by_text(const char* path, std::string content, const char* reason, Resolver& resolver, PathRules& rules,
                     Layout& layout) {
  const ResolvedPath file = resolver.resolve(path);
  if (!S_ISREG(file.mode)) return;
  layout.ensure_links(file.links);
  layout.put(file.path, {.kind = Mount::Kind::text, .read_only = true, .mode = S_IFREG, .source = std::move(content)});
  rules.views.push_back({file, kRead, Grantor::view, false, true, {reason}});
}

void add_own_account(const Account& account, Resolver& resolver, PathRules& rules, Layout& layout) {
  const Machine& machine = resolver.machine();
  if (!permissions_at(rules.granted, "/etc/passwd").has(Permission::read) || !has_directory_service(machine)) return;
  for (const auto& [path, id] : {std::pair{"/etc/passwd", account.uid}, {"/etc/group", account.gid}}) {
    std::string text = machine.read_small_file(path).value_or("");
    if (lists_id(text, id) || find_enclosing(rules.hidden, resolver.resolve(path).path) != rules.hidden.end()) continue;
    const std::string entry = machine.ask_name_service(std::string(base_name(path)), id);
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    if (!entry.empty()) replace_by_text(path, text + entry, "private_root", resolver, rules, layout);
  }
}

}  // namespace sbx
