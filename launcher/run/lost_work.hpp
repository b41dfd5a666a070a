// Names what a program has put in an empty home, which is thrown away. From a project in the home, `mv FILE ..` does
// that.
#pragma once

#include "run/service.hpp"

namespace sbx::run {

class LostWork : public Service {
 public:
  explicit LostWork(const Policy& policy) : policy_(policy) {}

  bool open(const Plan& plan) override;
  Status begin_inside(const Inside& inside) override;
  void account(Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  void look_in(const std::string& directory, dev_t device, std::vector<std::string>& found) const;

  const Policy& policy_;
  const Layout* layout_ = nullptr;
  const Warn* warn_ = nullptr;
  std::string home_;
};

}  // namespace sbx::run
