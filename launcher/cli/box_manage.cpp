// The box commands that run nothing.
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "api/services.hpp"
#include "box/agents.hpp"
#include "box/doctor.hpp"
#include "box/document.hpp"
#include "box/policy.hpp"
#include "changes/store.hpp"
#include "cli/box.hpp"
#include "cli/output.hpp"
#include "host/local.hpp"
#include "plan/plan.hpp"
#include "policy/profiles.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"
#include "util/tree.hpp"

namespace sbx::cli {
namespace {

using box::Box;
using json::Value;

bool has_own_profile(std::string_view agent) { return box::builtin_agents().contains(agent); }

// A user's profile of that name would stay open to later edits, so it is used only when it is asked for.
std::string profile_for(const std::string& agent) {
  return has_own_profile(agent) && find_profile(agent).file.empty() ? agent : "agent";
}

bool is_add_on(const std::string& name) {
  return name.starts_with("hosts-") || ((name == "ssh" || name == "gpu") && find_profile(name).file.empty());
}

void start_from_agents_profile(Box& box, const Arguments& arguments) {
  if (std::ranges::all_of(arguments.values_of("--profile"), is_add_on))
    box::add_options(box, {profile_for(box.agent)}, {});
}

// What cannot be launched is not stored.
void try_out(const Box& box) {
  Policy trial = box::policy_of(box);
  trial.persistent_home.reset();
  make_plan(trial, inspect_host());
}

std::string at_most_one_operand(const Arguments& arguments, const std::string& fallback) {
  if (arguments.operands().size() > 1) fail("unexpected argument {}", in_quotes(arguments.operands()[1]));
  return arguments.operands().empty() ? fallback : arguments.operands()[0];
}

// Later than every other, even if the clock was set back.
uint64_t next_creation_time() {
  auto time = static_cast<uint64_t>(
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch())
          .count());
  for (const std::string& name : box::box_names()) {
    try {
      time = std::max(time, box::load_box(name).created + 1);
    } catch (const Error& error) {
      print_warning(error.what());
    }
  }
  return time;
}

Box new_box(const Arguments& arguments) {
  Box box{at_most_one_operand(arguments, std::string(arguments.value("-s").value_or("")))};
  if (box.name.empty()) fail("box create needs a name");
  const std::vector<std::string> profiles = arguments.values_of("--profile");
  const auto agents_own = std::find_if(profiles.begin(), profiles.end(), has_own_profile);
  box.agent =
      arguments.value("--agent").value_or(agents_own != profiles.end() ? std::string_view(*agents_own) : "claude");
  box.user = arguments.value("--user").value_or("");
  if (!box.user.empty() && geteuid() != 0) fail("only root can make a box that runs as another account");
  box::definition_of(box.name);
  start_from_agents_profile(box, arguments);
  return with_options(std::move(box), arguments);
}

void change_agent(Box& box, const std::string& agent) {
  box::find_agent(box::load_agents(), agent);
  std::vector<std::string> profiles = box::stored_profiles(box);
  std::ranges::replace(profiles, profile_for(box.agent), profile_for(agent));
  box::remove_key(box, "extends");
  box::add_options(box, profiles, {});
  box.agent = agent;
}

void reset_key(Box& box, std::string_view key, const Arguments& arguments) {
  std::vector<std::string> known;
  for (const Value& member : box.policy.children) known.push_back(member.key);
  if (!box::remove_key(box, key))
    fail("--reset: the box {} has no key {}; it has {}", box.name, in_quotes(key), join(known, ", "));
  if (key == "extends") start_from_agents_profile(box, arguments);
}

void make_home(const Box& box) {
  const std::string home = box::home_of(box.name);
  if (make_directories(home, S_IRWXU).empty())
    print_note("it takes over the home that an earlier box of this name left in " + home);
  if (box.user.empty()) return;
  const Account account = find_user(box.user);
  require(lchown(home.c_str(), account.uid, account.gid), "give away", home.c_str());
}

std::string_view access_word(box::Access access) {
  constexpr std::string_view kWords[] = {"ro", "rw", "cow", "scratch"};
  return kWords[static_cast<size_t>(access)];
}

// The profiles' count too.
std::optional<std::string> grant_above(const Box& box, const std::string& path) {
  std::set<std::string> granted{"/etc", "/usr"};
  for (const auto& [own, access] : box::grants_of(box)) granted.insert(own);
  const Policy policy = box::policy_of(box);
  for (const PathRule& rule : policy.paths.value()) granted.insert(rule.path);
  const auto above = std::find_if(granted.begin(), granted.end(), [&](const auto& it) { return is_within(path, it); });
  return above != granted.end() ? std::optional(*above) : std::nullopt;
}

void warn_of_lost_overlay(const Box& before, const Box& box, const std::string& path) {
  const auto is_copied = [&](const Box& it) {
    const auto grants = box::grants_of(it);
    return grants.contains(path) && grants.at(path) == box::Access::copy_on_write;
  };
  if (is_copied(box)) return;
  // They may have followed the project through a rename.
  const auto slots = link_status_of(path) ? changes::slots_of(changes::project_at(path)) : std::vector<changes::Slot>();
  const bool has_changes = std::any_of(slots.begin(), slots.end(), [&](const changes::Slot& slot) {
    return slot.box == box.name && slot.target == path;
  });
  if (has_changes || is_copied(before))
    print_warning(
        text_of("{} is no longer copy-on-write for {}; `sbx-launch box add --cow` makes it that again, with its "
                "pending changes",
                path, box.name));
}

Value as_json(const Box& box, bool is_default) {
  Value projects = Value::array();
  Value paths = Value::array();
  for (const auto& [path, access] : box::grants_of(box)) {
    (box.projects.contains(path) ? projects : paths)
        .children.push_back(Value::object()
                                .add("path", Value::string(path))
                                .add("writable", Value::boolean(access != box::Access::read))
                                .add("access", Value::string(access_word(access))));
  }
  Value object = Value::object();
  object.add("name", Value::string(box.name))
      .add("default", Value::boolean(is_default))
      .add("agent", Value::string(box.agent));
  if (!box.user.empty()) object.add("user", Value::string(box.user));
  return object.add("home", Value::string(box::home_of(box.name)))
      .add("projects", std::move(projects))
      .add("paths", std::move(paths));
}

void print_box(const Box& box, bool is_default) {
  print_line(text_of("{}{}: agent {}{}", box.name, is_default ? " (default)" : "", box.agent,
                     box.user.empty() ? "" : ", runs as " + box.user));
  for (const auto& [path, access] : box::grants_of(box)) print_line(text_of("  {}  {}", access_word(access), path));
}

std::vector<std::string> chosen_or_all(const Arguments& arguments) {
  reject_operands(arguments);
  return chosen_box(arguments) ? std::vector{*chosen_box(arguments)} : box::box_names();
}

}  // namespace

int box_create(const Arguments& arguments) {
  Box box = new_box(arguments);
  const box::Agents agents = box::load_agents();
  const box::Agent& agent = box::find_agent(agents, box.agent);
  try_out(box);

  const Fd lock = box::lock_boxes();
  if (link_status_of(box::definition_of(box.name)))
    fail("there is a box {} already, in {}", box.name, box::definition_of(box.name));
  box.created = next_creation_time();
  make_home(box);
  box::save_box(box);
  print_line(text_of("Created the box {}. Next:", box.name));
  if (!agent.install.empty()) print_line(text_of("  sbx-launch box run -s {} {}", box.name, shell_word(agent.install)));
  print_line("  sbx-launch box add      # in a project");
  print_line("  sbx-launch box launch");
  return 0;
}

int box_set(const Arguments& arguments) {
  if (!arguments.has_policy_flags() && !arguments.has("--agent") && !arguments.has("--reset"))
    fail("box set needs options, --agent or --reset");
  const std::string name = at_most_one_operand(arguments, "");
  const Fd lock = box::lock_boxes();
  const Box before = box::load_box(name.empty() ? chosen_box(arguments) : name);
  Box box = before;
  if (const auto agent = arguments.value("--agent")) change_agent(box, std::string(*agent));
  for (const std::string_view key : split_words(arguments.value("--reset").value_or("")))
    reset_key(box, key, arguments);
  box = with_options(std::move(box), arguments);
  try_out(box);
  box::save_box(box);
  for (const auto& [path, access] : box::grants_of(before)) warn_of_lost_overlay(before, box, path);
  print_line(text_of("From its next launch on, {} runs {} with:", box.name, box.agent));
  print_raw(json::write(box.policy));
  return 0;
}

int box_add(const Arguments& arguments) {
  const std::string path = box::grantable(at_most_one_operand(arguments, "."));
  const Fd lock = box::lock_boxes();
  Box box = box::load_box(chosen_box(arguments));
  box.projects[path] = !arguments.has("--ro");
  if (arguments.has("--ro") && arguments.has("--cow")) fail("--ro and --cow contradict each other");
  const Box before = box;
  box::remove_stored_rules(box, path, arguments.has("--ro") || arguments.has("--cow"));
  if (arguments.has("--cow")) box::add_overlay(box, path);
  const box::Access access = box::grants_of(box).at(path);
  box::save_box(box);
  warn_of_lost_overlay(before, box, path);
  const bool is_copy = access == box::Access::copy_on_write || access == box::Access::scratch;
  print_line(text_of("{} may {} {}{}", box.name, access == box::Access::read ? "read" : "read and write",
                     is_copy ? "a copy of " : "", path));
  return 0;
}

int box_remove(const Arguments& arguments) {
  const std::string path = absolute(at_most_one_operand(arguments, "."));
  const Fd lock = box::lock_boxes();
  Box box = box::load_box(chosen_box(arguments));
  // As it was typed comes first: the grant may be gone, or be a symlink now.
  const std::string last_kept = join_path(resolve_path(parent_of(path)).path, base_name(path));
  const Box before = box;
  const std::string names[] = {path, last_kept, resolve_path(path).path};
  const auto* const removed = std::find_if(std::begin(names), std::end(names), [&](const std::string& name) {
    const bool was_project = box.projects.erase(name) > 0;
    return box::remove_stored_rules(box, name, true) || was_project;
  });
  if (removed == std::end(names)) fail("{} is not granted to {}; `sbx-launch box list` shows what is", path, box.name);
  box::save_box(box);
  warn_of_lost_overlay(before, box, *removed);
  for (const auto& [inner, access] : box::grants_of(box)) {
    if (is_beneath(inner, *removed)) print_warning(text_of("{} keeps its own grant", inner));
  }
  if (const auto above = grant_above(box, *removed)) {
    print_warning(text_of("{} is still reachable through the grant of {}", *removed, *above));
    print_line(text_of("From its next launch on, {} has {} only through {}", box.name, *removed, *above));
  } else {
    print_line(text_of("From its next launch on, {} loses {}", box.name, *removed));
  }
  return 0;
}

int box_list(const Arguments& arguments) {
  const std::vector<std::string> wanted = chosen_or_all(arguments);
  std::vector<Box> boxes;
  uint64_t newest = 0;
  for (const std::string& name : box::box_names()) {
    try {
      newest = std::max(newest, boxes.emplace_back(box::load_box(name)).created);
    } catch (const Error& error) {
      print_error(error.what());
    }
  }
  if (const auto name = chosen_box(arguments)) boxes = {box::load_box(name)};
  Value list = Value::array();
  for (const Box& box : boxes)
    arguments.has("--json") ? list.children.push_back(as_json(box, box.created == newest))
                            : print_box(box, box.created == newest);
  if (arguments.has("--json")) print_raw(json::write(list));
  return boxes.size() == wanted.size() ? 0 : kExitRefused;
}

int box_delete(const Arguments& arguments) {
  const std::string name = at_most_one_operand(arguments, chosen_box(arguments).value_or(""));
  if (name.empty()) fail("box delete needs a name");
  const std::string home = box::home_of(name);
  const auto home_status = link_status_of(home);
  const bool purges = arguments.has("--purge") && home_status;
  if (!purges && !link_status_of(box::definition_of(name))) fail("there is no box {}", in_quotes(name));
  if (!arguments.has("-y") && !confirmed(text_of("delete the box {}{}?", name, purges ? ", with all in its home" : "")))
    return 1;

  const Fd lock = box::lock_boxes();
  const bool has_users = purges && S_ISDIR(home_status->st_mode) && chmod(home.c_str(), S_IRWXU) == 0;
  const Fd alone = has_users ? box::lock_home(name, true) : Fd();
  if (has_users && !alone.valid()) fail("the box {} is running; end that first", name);
  if (purges) remove_tree(AT_FDCWD, home);
  if (unlink(box::definition_of(name).c_str()) != 0 && errno != ENOENT)
    require(-1, "remove", box::definition_of(name).c_str());
  std::set<std::string> projects;
  for (const changes::Slot& slot : changes::slots_with_content()) {
    if (slot.box == name) projects.insert(slot.project);
  }
  if (!projects.empty())
    print_warning(text_of("its pending changes stay; see `sbx-launch changes list` in {}", some_of(projects)));
  print_line(purges || !home_status ? "Deleted " + name : text_of("Deleted {}; its home stays in {}", name, home));
  return 0;
}

int box_doctor(const Arguments& arguments) {
  int status = 0;
  for (const auto& [subject, problem] : box::examine(chosen_or_all(arguments), api::services_for)) {
    const std::string verdict = problem.empty() ? coloured("ok    ", Colour::green, STDOUT_FILENO)
                                                : coloured("failed", Colour::red, STDOUT_FILENO);
    print_raw(text_of("{}  {}\n", verdict, printable(problem.empty() ? subject : subject + ": " + problem)));
    if (!problem.empty()) status = 1;
  }
  return status;
}

}  // namespace sbx::cli
