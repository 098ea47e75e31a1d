#pragma once

#include <confab/text.hpp>
#include <optional>
#include <string>

#include "cases/take.hpp"

namespace confab::cases {

/// A model that answers questions about a reply. It stands outside the bot, so no plugin or budget sees its calls.
class Judge {
 public:
  /// `bot` is the bot under test. Throws `invalid_config` if `file` names a judge that is not there.
  Judge(Environment& environment, const Registry& registry, const Config& bot, const CaseFile& file);

  /// `dialogue` is an array of what has been said and called, and ends with the reply. Nothing if the answer is yes.
  Task<std::optional<Failure>> ask(Take& take, Options question, const Json& dialogue, std::string reply) const;

 private:
  Environment& environment_;
  Config config_;
  std::string model_;
};

}  // namespace confab::cases
