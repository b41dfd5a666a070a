#include <sbx/pledge.h>

#include <algorithm>
#include <mutex>

#include "api/enter.hpp"
#include "host/local.hpp"
#include "landlock/ruleset.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::api {
namespace {

struct Refusal : Error {
  Refusal(int error, const std::string& message) : Error(message), number(error) {}
  int number;
};

struct Words {
  Promises promises;
  bool unveil = false;
  bool getpw = false;

  bool covers(const Words& other) const {
    return promises.has(other.promises) && unveil >= other.unveil && getpw >= other.getpw;
  }
  friend bool operator==(const Words&, const Words&) = default;
};

Words parse_words(std::string_view text) {
  Words words;
  for (const std::string_view word : split_words(text)) {
    if (word == "unveil") {
      words.unveil = true;
    } else if (word == "getpw") {
      words.getpw = true;
    } else if (word != "error") {  // which asks for what is always so
      words.promises |= parse_promises(word);
    }
  }
  return words;
}

// The kernel executes only what may be read.
Permissions parse_letters(std::string_view letters) {
  if (letters.find_first_not_of(kPermissionLetters) != std::string_view::npos)
    fail("unknown permission {}; use r, w, x, c and l", in_quotes(letters));
  const Permissions permissions = letters.empty() ? Permissions() : parse_permissions(letters).permissions;
  return permissions.has(Permission::execute) ? permissions | Permission::read : permissions;
}

class Pledger {
 public:
  void pledge(const char* promises, const char* execpromises) {
    const std::optional<Words> words = promises != nullptr ? parse_words(promises) : current_;
    if (current_ && !current_->covers(*words)) throw Refusal(EPERM, "promises can only be narrowed");
    if (execpromises != nullptr) check_execpromises(words, parse_words(execpromises));
    if (words == current_) return;
    apply(words, !words->unveil);
    current_ = words;
  }

  void unveil(const char* path, const char* letters) {
    if (locked_) throw Refusal(EPERM, "the unveil() rules are committed already");
    if (path == nullptr && letters == nullptr) return apply(current_, true);
    if (path == nullptr || letters == nullptr) throw Refusal(EFAULT, "unveil() needs both a path and permissions");
    const Permissions permissions = parse_letters(letters);
    const ResolvedPath found = *path == '\0' ? ResolvedPath{.error = ENOENT} : resolve_path(absolute(path));
    if (!found.exists()) throw Refusal(found.error, text_of("{}: {}", path, error_text(found.error)));
    if (unveiled_.size() == kMaxRules) throw Refusal(E2BIG, "too many unveil() rules");
    if (landlock::query_abi() <= 0) throw Refusal(ENOSYS, "unveil() needs Landlock");
    check_nesting(found, permissions);
    unveiled_.insert_or_assign(found.path, Rule{permissions, found.is_directory()});
  }

 private:
  struct Rule {
    Permissions permissions;
    bool is_directory;
  };

  static void check_execpromises(const std::optional<Words>& own, const Words& asked) {
    if (own && (!own->promises.has(Promise::exec) || own->promises == asked.promises)) return;
    fail("execpromises cannot be enforced: a program that is executed keeps this process's promises");
  }

  // On OpenBSD the nearest rule decides. Landlock adds them up, so one that takes something away would be ignored.
  void check_nesting(const ResolvedPath& found, Permissions permissions) const {
    const auto check = [](const std::string& inner, const Rule& rule, Permissions outer) {
      if (!rule.is_directory) outer -= Permission::create;
      if (!rule.permissions.has(outer))
        throw Refusal(EPERM, inner + " cannot have fewer permissions than a directory above it");
    };
    const auto same = unveiled_.find(found.path);
    if (same != unveiled_.end() && !same->second.permissions.has(permissions))
      throw Refusal(EPERM, "permissions can only be narrowed");
    if (const auto above = find_enclosing(unveiled_, parent_of(found.path));
        above != unveiled_.end() && above != same) {
      check(found.path, {permissions, found.is_directory()}, above->second.permissions);
    }
    for (auto below = unveiled_.upper_bound(found.path);
         below != unveiled_.end() && is_beneath(below->first, found.path); ++below) {
      check(below->first, below->second, permissions);
    }
  }

  void apply(const std::optional<Words>& words, bool commits) {
    Policy policy;
    if (words) policy.add_promises(words->promises);
    if (commits && !unveiled_.empty()) policy.paths.emplace();
    for (const auto& [path, rule] : unveiled_) {
      // On a file, c allows nothing, and keeps the rule from counting as read-only. The file may be gone by now.
      const Permissions permissions = rule.is_directory ? rule.permissions : rule.permissions | Permission::create;
      if (commits && !rule.permissions.empty()) policy.add_rule({{path, true, {"unveil"}}, permissions});
    }
    if (policy.paths || words != current_)
      enter(
          policy, [](std::string_view /*unheard*/) {}, caller_with(words.value_or(Words{})));
    if (commits) unveiled_.clear();
    locked_ = locked_ || commits;
  }

  // Both words need to open files without rpath.
  static Caller caller_with(const Words& words) {
    Caller caller{.keeps_privileges = true, .opens_without_rpath = words.unveil || words.getpw};
    if (words.getpw) caller.readable_files = {"/etc/passwd", "/etc/group", "/etc/nsswitch.conf"};
    return caller;
  }

  std::optional<Words> current_;
  std::map<std::string, Rule, PathOrder> unveiled_;
  bool locked_ = false;
};

thread_local char last_error[512];

int refuse(int number, const std::exception& error) {
  TextWriter{last_error}.put(printable(error.what()));
  errno = number;
  return -1;
}

struct Shared {
  std::mutex mutex;
  Pledger pledger;
};

int with_pledger(void (Pledger::*action)(const char*, const char*), const char* first, const char* second) noexcept {
  try {
    static Shared shared;
    const std::lock_guard lock(shared.mutex);
    (shared.pledger.*action)(first, second);
    return 0;
  } catch (const Refusal& refusal) {
    return refuse(refusal.number, refusal);
  } catch (const Error& error) {
    return refuse(error.cause() == Error::Cause::mistake ? EINVAL : ENOSYS, error);
  } catch (const std::exception& error) {
    return refuse(ENOMEM, error);
  }
}

}  // namespace
}  // namespace sbx::api

int pledge(const char* promises, const char* execpromises) {
  return with_pledger(&sbx::api::Pledger::pledge, promises, execpromises);
}

int unveil(const char* path, const char* permissions) {
  return with_pledger(&sbx::api::Pledger::unveil, path, permissions);
}

const char* sbx_pledge_error() { return sbx::api::last_error; }
