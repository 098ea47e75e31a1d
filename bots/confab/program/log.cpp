#include "program/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <boost/asio/post.hpp>
#include <mutex>

#include "console/output.hpp"
#include "console/printable.hpp"

namespace confab::cli {
namespace {

void write_line(const std::string& line) { write_err(line + "\n"); }

class LineSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void deliver_to(Log::Diversion::Show deliver) {
    const std::lock_guard lock(mutex_);
    deliver_ = std::move(deliver);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    deliver_(printable({line.data(), line.size() - 1}));
  }
  void flush_() override {}

  Log::Diversion::Show deliver_ = write_line;
};

}  // namespace

struct Log::Parts {
  std::shared_ptr<LineSink> sink = std::make_shared<LineSink>();
  spdlog::logger logger{"confab", sink};
};

Log::Log(bool verbose) : parts_(std::make_unique<Parts>()) {
  parts_->logger.set_level(verbose ? spdlog::level::debug : spdlog::level::info);
  parts_->logger.set_pattern(verbose ? "%T.%e %n: %v" : "%n: %v");
}

Log::~Log() = default;

void Log::write(LogLevel level, const std::string& message) {
  spdlog::logger& logger = parts_->logger;
  switch (level) {
    case LogLevel::debug:
      return logger.debug("debug: {}", message);
    case LogLevel::notice:
      return logger.info("{}", message);
    case LogLevel::warning:
      return logger.warn("warning: {}", message);
    case LogLevel::error:
      return logger.error("error: {}", message);
  }
}

Log::Diversion::Diversion(Log& log, const boost::asio::any_io_executor& loop, Show show)
    : log_(log), show_(std::make_shared<Show>(std::move(show))) {
  log_.parts_->sink->deliver_to([loop, target = std::weak_ptr(show_)](const std::string& line) {
    boost::asio::post(loop, [target, line] {
      const std::shared_ptr<Show> live = target.lock();
      live ? (*live)(line) : write_line(line);
    });
  });
}

Log::Diversion::~Diversion() { log_.parts_->sink->deliver_to(write_line); }

}  // namespace confab::cli
