#pragma once

#include "bot/service/door.hpp"

namespace confab {

/// A turn's last request to its model. No request is stored, so this is made again from the log and from the bot's file
/// as it is now. It holds nothing that has been forgotten or erased since.
struct RebuiltRequest {
  /// Whether each part has the digest that the turn recorded of what it sent.
  struct Agreement {
    bool system = false;
    bool tools = false;
    bool summary = false;
    bool messages = false;
  };

  std::string model;
  /// A document that was sent as text is a `Text` here. Images and other files have no bytes.
  Request request;
  /// Nothing until the turn has closed.
  std::optional<Agreement> agreement;
};

/// For administrators and operators. It reads as far back as that request did, and runs no plugin. Throws `not_found`
/// for a turn that has been erased, or that asked no model.
Task<RebuiltRequest> rebuild_request(Door bot, Scope conversation, std::uint64_t turn);

}  // namespace confab
