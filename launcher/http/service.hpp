// Runs sbx-http beside a sandbox. If it opens any host's TLS, it has to come first, to make the certificate that the
// programs are to trust. Otherwise it comes with the relay, if there is a use for it.
#pragma once

#include "http/setup.hpp"
#include "net/relay_service.hpp"
#include "run/run.hpp"

namespace sbx::http {

class HttpService : public run::Service {
 public:
  explicit HttpService(net::RelayService& relay);

  Needs offers() const override { return Need::http; }
  std::vector<Error> faulty_inputs(const Policy& policy) const override;
  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  int fd() const override { return events_.get(); }
  void serve() override;
  void finish(run::Outcome& outcome) override;

 private:
  void start();
  void instruct(const std::vector<SecretValue>& secrets, const Trust& trust) const;
  void take_authority(Trust& trust) const;
  Fd start_for_relay();
  void renew(const std::string& name);

  net::RelayService& relay_;
  const Policy* policy_ = nullptr;
  const SandboxPlan* plan_ = nullptr;
  run::Warn warn_;
  std::map<std::string, std::string> real_files_;  // of the secrets, as of the launch
  Policy confinement_;
  std::optional<run::Run> program_;
  run::Channel setup_;
  Fd events_;
  Fd connections_;
  bool has_ended_ = false;
};

}  // namespace sbx::http
