#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <cstdint>
#include <map>
#include <string>

#include "common/json_api.hpp"

namespace confab::matrix {

/// Keeps drafts from using up the events that whole messages need. A homeserver does not tell its limit, so this
/// reckons with Synapse's default for an account, over all its rooms: ten events at once, then one in five seconds.
class Allowance {
 public:
  explicit Allowance(Clock& clock) : clock_(clock) {}

  /// Whether the draft with this key can be afforded now. If so, an event is set aside for it until it is closed.
  bool admit_draft(const std::string& key, bool is_new);
  void name_draft(const std::string& key, std::string event);
  /// Takes its key or its event's id.
  void close_draft(const std::string& name);

  /// Counts the event that `send` makes, and never holds it back.
  Task<Json> spend(Task<Json> send);

 private:
  struct Draft {
    std::string event;
    int versions = 0;
    Time shown;
  };

  [[nodiscard]] bool has_left(std::int64_t events) const;

  Clock& clock_;
  /// When all that has been spent is back.
  Time full_at_;
  /// The homeserver has taken more than the default, and has refused nothing since.
  bool is_generous_ = false;
  std::map<std::string, Draft> drafts_;
};

}  // namespace confab::matrix
