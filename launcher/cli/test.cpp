#include <unistd.h>

#include <algorithm>

#include "api/services.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "container/backend.hpp"
#include "container/engine.hpp"
#include "policy/json.hpp"
#include "run/probes.hpp"
#include "run/self_test.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using json::Value;
using run::LayerReport;

std::string_view backend_in_use() { return container::is_chosen({}) ? "container" : "native"; }

Value json_of(const LayerReport& report, const char* if_failed) {
  const auto& [name, tried, failure] = report;
  Value layer = Value::object();
  layer.add("name", Value::string(name)).add("status", Value::string(failure ? if_failed : "verified"));
  layer.add("tried", Value::string(tried));
  if (failure) layer.add("cause", Value::lossy_string(failure->cause)).add("remedy", Value::string(failure->remedy));
  return layer;
}

void print_json(const Host& host, const std::vector<LayerReport>& reports, const LayerReport& cgroups) {
  Value layers = Value::array();
  for (const LayerReport& report : reports) layers.children.push_back(json_of(report, "failed"));
  Value document = Value::object();
  document.add("backend", Value::string(backend_in_use()));
  if (const auto engine = container::find_engine({})) document.add("engine", Value::lossy_string(*engine));
  document.add("landlock_abi", Value::number(static_cast<uint64_t>(host.landlock_abi)))
      .add("layers", std::move(layers))
      .add("cgroup_limits", json_of(cgroups, "missing"));
  print_raw(json::write(document));
}

void print_row(const LayerReport& report, const char* if_failed, Colour colour) {
  const auto& [name, tried, failure] = report;
  const std::string verdict =
      failure ? coloured(if_failed, colour, STDOUT_FILENO) : coloured("verified", Colour::green, STDOUT_FILENO);
  const std::string detail = failure ? text_of("{}; {}", failure->cause, failure->remedy) : tried;
  print_raw(text_of("{:<18} {}  {}\n", name, verdict, printable(detail)));
}

void print_table(const std::vector<LayerReport>& reports, const LayerReport& cgroups) {
  print_line(text_of("{:<18} {}; container engine: {}", "backend", backend_in_use(),
                     container::find_engine({}).value_or("none")));
  for (const LayerReport& report : reports) print_row(report, "failed  ", Colour::red);
  print_row(cgroups, "missing ", Colour::yellow);
}

}  // namespace

int test_command(const Arguments& arguments) {
  reject_operands(arguments);
  const Host host = run::probe_host();
  const std::vector<LayerReport> reports = run::test_layers(host, api::services_for);
  const LayerReport cgroups = run::test_cgroups(host);
  arguments.has("--json") ? print_json(host, reports, cgroups) : print_table(reports, cgroups);
  return std::any_of(reports.begin(), reports.end(), [](const LayerReport& report) { return report.failure; }) ? 1 : 0;
}

}  // namespace sbx::cli
