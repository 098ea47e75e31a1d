#pragma once

#include <confab/environment.hpp>
#include <confab/state.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Who may use a bot's channels without being under `allow`, and who is asking to. Ids have their channel's name, as
/// in "telegram:123". Each entry is erased with its person. docs/formats/channels.md has the stored form.
class Pairings {
 public:
  static constexpr std::chrono::hours code_life{1};

  struct Request {
    std::string code;
    /// How many others are asking.
    std::size_t others = 0;
    /// Make it durable.
    std::vector<StateWrite> writes;
  };

  Pairings(Environment& environment, Store& store, const std::string& bot);

  [[nodiscard]] Task<bool> is_admitted(std::string id) const;
  /// Nothing while `id` has a code that still holds.
  [[nodiscard]] Task<std::optional<Request>> request(std::string id, std::string name) const;

  /// These three give words for the owner, and throw `not_found` with the way out.
  [[nodiscard]] Task<std::string> admit(std::string code_or_id) const;
  [[nodiscard]] Task<std::string> revoke(std::string id) const;
  [[nodiscard]] Task<std::string> list() const;

 private:
  struct Entry {
    std::string id;
    std::string name;
    std::string code;
    Time since;
  };

  [[nodiscard]] Task<std::vector<Entry>> entries(std::string prefix) const;
  [[nodiscard]] bool has_expired(Time since) const { return environment_.clock().now() - since >= code_life; }

  Environment& environment_;
  Store& store_;
  State state_;
};

}  // namespace confab
