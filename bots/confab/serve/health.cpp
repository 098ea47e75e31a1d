#include "serve/health.hpp"

#include <fmt/format.h>

#include "base/time.hpp"

namespace confab::serve {
namespace {

constexpr Duration verdict_life = std::chrono::seconds(1);
constexpr Duration probe_patience = std::chrono::seconds(5);

Task<> read_each_store(Node& node) {
  for (const BotService& bot : node.bots()) co_await bot.probe_store();
}

}  // namespace

Task<bool> Health::stores_answer() {
  if (probes_.size() == 0 && std::chrono::abs(node_.environment().clock().now() - concluded_) >= verdict_life) {
    has_verdict_.reset();
    probes_.spawn([this] { return probe(); });
  }
  co_await has_verdict_.wait();
  co_return is_well_;
}

Task<> Health::probe() {
  // A store's call cannot be cancelled, so the verdict does not wait for it.
  const Alarm deadline(node_.environment().clock(), probe_patience, [this] {
    conclude(Error(Errc::timeout, fmt::format("no answer in {}", format_duration(probe_patience))));
  });
  conclude(co_await attempt(read_each_store(node_)));
}

void Health::conclude(const std::optional<Error>& failure) {
  Environment& environment = node_.environment();
  if (is_well_ && failure) environment.log(LogLevel::error, fmt::format("a store cannot be read: {}", failure->what()));
  if (!is_well_ && !failure) environment.log(LogLevel::notice, "the stores can be read again");
  is_well_ = !failure;
  concluded_ = environment.clock().now();
  has_verdict_.set();
}

Task<> Health::close() { return probes_.join(); }

}  // namespace confab::serve
