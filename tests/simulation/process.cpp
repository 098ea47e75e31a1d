#include "simulation/process.hpp"

#include <boost/asio/this_coro.hpp>
#include <exception>

#include "simulation/rocksdb_jobs.hpp"

namespace confab::simulation {

Process::Process(World& world, Files& files) : world_(world) {
  given_files = &files;
  clock().advance(world.now() - clock().now());
}

void Process::log(LogLevel, std::string message) {
  if (world_.is_alive()) world_.note("log: {}", message);
}

Task<> Process::SlowWorkers::run(std::function<void()> work) {
  Dice& dice = process_.world_.dice;
  Clock& clock = process_.clock();
  Signal done;
  std::exception_ptr failure;
  // Nothing may throw between setting the alarm and waiting for it.
  const bool throws = co_await boost::asio::this_coro::throw_if_cancelled();
  co_await boost::asio::this_coro::throw_if_cancelled(false);
  clock.set_alarm(dice.up_to(Duration(dice.percent(3) ? 200 : 4)), [&] {
    RocksdbJobs::give_a_chance();
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    clock.set_alarm(dice.up_to(Duration(2)), [&done] { done.set(); });
  });
  co_await done.wait_uninterrupted();
  co_await boost::asio::this_coro::throw_if_cancelled(throws);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace confab::simulation
