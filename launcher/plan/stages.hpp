// The loader allowance, and what stage 2 has to take away again.
#pragma once

#include "plan/path_rules.hpp"
#include "plan/plan.hpp"

namespace sbx {

// Lists the files that the plan's program needs in order to start.
void plan_program_grants(const Machine& machine, const Lookup& lookup, const PathRules& rules, const Layout& layout,
                         ProcessPlan& process);

// What the program executes has to load it too, so it is a file wherever that can be.
std::optional<MissingFeature> locate_serving_injector(const Host& host, const PathRules& rules, Layout& layout,
                                                      const Program& program, ServingPlan& serving);

// Under a private root, this may put the injector in the layout.
void plan_stage_two(const Host& host, const PathRules& rules, Resolver& resolver, Layout& layout, ProcessPlan& process,
                    Findings& findings);

// Looking for them costs more than one launch saves. The plan must have no views.
void drop_needless_program_grants(const PathRules& rules, Resolver& resolver, ProcessPlan& process);

// For a program that joins the first one's Landlock domain, and so can have no rule or allowance of its own.
void replace_program(const Host& host, Program program, ProcessPlan& process);

}  // namespace sbx
