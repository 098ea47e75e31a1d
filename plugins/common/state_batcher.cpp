#include "common/state_batcher.hpp"

#include <boost/asio/cancellation_state.hpp>
#include <boost/asio/this_coro.hpp>
#include <exception>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

namespace confab::spending {

struct StateBatcher::Batch {
  std::vector<std::function<void(Json&)>> changes;
  bool is_closed = false;
  Signal written;
  std::exception_ptr failure;
};

Task<> StateBatcher::update(State state, std::string owner, std::function<void(Json&)> change) {
  co_await boost::asio::this_coro::reset_cancellation_state(boost::asio::disable_cancellation());
  const std::shared_ptr<Batch> latest = latest_[owner];
  const bool joins = latest && !latest->is_closed;
  const std::shared_ptr<Batch> batch = joins ? latest : std::make_shared<Batch>();
  batch->changes.push_back(std::move(change));

  if (joins) {
    co_await batch->written.wait();
  } else {
    latest_[owner] = batch;
    if (latest) co_await latest->written.wait();
    batch->is_closed = true;
    try {
      co_await state.update(key_, [&batch](Json& value) {
        for (const auto& each : batch->changes) each(value);
      });
    } catch (...) {
      batch->failure = std::current_exception();
    }
    if (latest_[owner] == batch) latest_.erase(owner);
    batch->written.set();
  }
  if (batch->failure) std::rethrow_exception(batch->failure);
}

}  // namespace confab::spending
