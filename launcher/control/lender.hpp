// The init cannot be inspected from outside, so it has to be asked for what the supervisor needs of the sandbox.
#pragma once

#include "run/service.hpp"

namespace sbx::control {

class Lender : public run::Service {
 public:
  enum class Loan : char { namespaces = 'n', status_file = 's' };

  // In the supervisor. Returns the socket that it will come through.
  Fd ask_for(Loan loan) const;
  // In any process. The user and the mount namespace; or the file, open for appending. Throws.
  static std::vector<Fd> take(int socket, int milliseconds);

  bool open(const Plan& /*plan*/) override { return true; }
  void receive_inside(std::string_view payload, std::span<Fd> descriptors) override;
  void connect(const run::Outside& outside) override { outside_ = &outside; }

 private:
  const run::Outside* outside_ = nullptr;
};

}  // namespace sbx::control
