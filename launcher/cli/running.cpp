// exec, stop, allow and revoke.
#include "cli/running.hpp"

#include "cli/output.hpp"
#include "control/exec.hpp"
#include "host/local.hpp"
#include "run/supervisor.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using control::Grant;
using Verb = control::Request::Verb;

Grant grant_of(Grant::Kind kind, std::string_view value) {
  if (kind == Grant::Kind::host) return {kind, HostRule::parse(value).text()};
  if (kind == Grant::Kind::port) return {kind, text_of_publication(parse_publication(value))};
  const std::string named = PathExpander(this_machine()).from_flag(value);
  const ResolvedPath found = resolve_path(named);
  return {kind, found.path, found.links.empty() && found.exists() ? found.path : named};
}

// All are read before any is asked for.
int change(Verb verb, const Arguments& arguments) {
  if (!arguments.operands().empty())
    fail("unexpected argument {}; put --allow-host, --publish, --ro or --rw before it",
         in_quotes(arguments.operands()[0]));
  std::vector<Grant> grants;
  for (size_t kind = 0; kind < std::size(control::kGrantFlags); ++kind) {
    for (const std::string_view value : arguments.values(control::kGrantFlags[kind]))
      grants.push_back(grant_of(static_cast<Grant::Kind>(kind), value));
  }
  if (grants.empty()) fail("say what to change, with --allow-host, --publish, --ro or --rw");
  const control::Address sandbox = chosen_sandbox(arguments).address();
  // One that fails must not keep the others from being revoked.
  int status = 0;
  for (const Grant& grant : grants) {
    try {
      put_request(sandbox, {verb, grant});
    } catch (const Error& error) {
      print_error(error.what());
      status = error.exit_status();
    }
  }
  return status;
}

}  // namespace

control::Client chosen_sandbox(const Arguments& arguments) {
  run::occupy_standard_streams();
  control::Client client = control::find_sandbox(arguments.value("-s"));
  if (client.is_confined()) {
    print_warning(text_of(
        "the supervisor of {}, process {}, is itself confined; a program in another sandbox may have started it",
        client.address().name, client.pid()));
  }
  return client;
}

void put_request(const control::Address& sandbox, const control::Request& request) {
  const auto show = [](const Packet& packet) {
    if (packet.word(0) == control::reply::kNote) print_line(packet.word(1));
    if (packet.word(0) == control::reply::kWarning) print_warning(packet.word(1));
  };
  std::optional<control::Client> client = control::Client::connect(sandbox);
  if (!client || !client->ask(request, show)) fail("the sandbox {} has ended", sandbox.name);
}

int exec_command(const Arguments& arguments) {
  const run::Outcome outcome = [&] {
    control::Client sandbox = chosen_sandbox(arguments);
    return control::run_inside(sandbox, arguments.operands(), print_warning);
  }();
  run::exit_like(outcome);
}

int stop_command(const Arguments& arguments) {
  if (!arguments.operands().empty()) fail("stop takes the sandbox's name after -s");
  control::Client sandbox = chosen_sandbox(arguments);
  sandbox.ask({Verb::stop});
  sandbox.wait_for_end();
  return 0;
}

int allow_command(const Arguments& arguments) { return change(Verb::allow, arguments); }
int revoke_command(const Arguments& arguments) { return change(Verb::revoke, arguments); }

}  // namespace sbx::cli
