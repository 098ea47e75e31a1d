#pragma once

#include <confab/environment.hpp>
#include <functional>
#include <memory>
#include <string>

namespace confab::cli {

/// The program's diagnostics: printable lines on stderr.
class Log {
 public:
  /// `verbose` adds debug messages, and the time to every line.
  explicit Log(bool verbose);
  ~Log();

  /// Safe from any thread.
  void write(LogLevel level, const std::string& message);

  /// From now on each line is a JSON object, with `time`, `level` and `message`.
  void use_json();
  /// A JSON line that also has the members of `fields`, a compact JSON object. The caller redacts them.
  void write_event(LogLevel level, std::string_view message, std::string_view fields);

  /// While it lives, lines go to `show` on the loop's thread instead, so that they cannot land amid a reply or prompt.
  class Diversion {
   public:
    using Show = std::function<void(const std::string& line)>;

    Diversion(Log& log, const boost::asio::any_io_executor& loop, Show show);
    Diversion(const Diversion&) = delete;
    Diversion& operator=(const Diversion&) = delete;
    ~Diversion();

   private:
    Log& log_;
    std::shared_ptr<Show> show_;
  };

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace confab::cli
