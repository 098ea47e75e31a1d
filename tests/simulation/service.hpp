#pragma once

#include <confab/network.hpp>
#include <map>
#include <memory>

#include "simulation/checker.hpp"
#include "simulation/protocols.hpp"

namespace confab::simulation {

/// The models, and the network before them. No two replies or calls are alike, so the checker can tell each one's fate.
class ModelService : public Network {
 public:
  ModelService(World& world, Checker& checker) : world_(world), checker_(checker) {}

  /// Each process brings its own.
  void use(Clock& clock) { clock_ = &clock; }

  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override;
  Task<Upgrade> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) override;

 private:
  Task<std::unique_ptr<HttpResponse>> embed(const HttpRequest& request);
  Answer answer(const HeardRequest& request);
  /// Turns some calls into calls of the `memory` plugin's tools.
  void use_memory(Answer& reply);
  std::string learn_from(const HeardRequest& request);
  std::unique_ptr<HttpResponse> refusal();
  std::unique_ptr<HttpResponse> broken(std::string stream);

  World& world_;
  Checker& checker_;
  Clock* clock_ = nullptr;
  std::size_t serial_ = 0;
  /// By errand.
  std::map<std::size_t, std::size_t> tool_rounds_;
};

}  // namespace confab::simulation
