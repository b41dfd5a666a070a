#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.hpp"

namespace sbx::cli {

struct Command {
  std::string_view name;
  std::string_view usage;
  std::string_view help;
  Syntax syntax;
  int (*run)(const Arguments&);  // returns the exit status
};

// As the name of a flag's value, it is completed from the sandboxes that run.
inline constexpr std::string_view kRunningName = "SANDBOX";

// The first is the default.
std::span<const Command> commands();

int run_command(const Arguments& arguments);
int test_command(const Arguments& arguments);
int profiles_command(const Arguments& arguments);
int ps_command(const Arguments& arguments);
int exec_command(const Arguments& arguments);
int stop_command(const Arguments& arguments);
int allow_command(const Arguments& arguments);
int revoke_command(const Arguments& arguments);
int log_command(const Arguments& arguments);
int approve_command(const Arguments& arguments);
int describe_command(const Arguments& arguments);
int why_command(const Arguments& arguments);
int check_command(const Arguments& arguments);
int env_command(const Arguments& arguments);
int learn_command(const Arguments& arguments);
int complete_command(const Arguments& arguments);
int box_create(const Arguments& arguments);
int box_set(const Arguments& arguments);
int box_add(const Arguments& arguments);
int box_remove(const Arguments& arguments);
int box_list(const Arguments& arguments);
int box_delete(const Arguments& arguments);
int box_doctor(const Arguments& arguments);
int box_launch(const Arguments& arguments);
int box_run(const Arguments& arguments);
int box_shell(const Arguments& arguments);
int changes_list(const Arguments& arguments);
int changes_diff(const Arguments& arguments);
int changes_apply(const Arguments& arguments);
int changes_discard(const Arguments& arguments);
int snapshot_command(const Arguments& arguments);
int undo_command(const Arguments& arguments);
int store_list(const Arguments& arguments);
int store_prune(const Arguments& arguments);

// The topic is a command, a group of them such as "box", or empty for all.
void print_help(std::string_view topic);

// The memory that the kernel shows as this process's command line.
std::span<char>& own_arguments();

void require_policy(const Arguments& arguments);

// For commands that take none.
void reject_operands(const Arguments& arguments);

}  // namespace sbx::cli
