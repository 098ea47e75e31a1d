#pragma once

#include <map>
#include <string>
#include <vector>

#include "log/transcript/record.hpp"

namespace confab {

inline const std::string several_end_users = "*";
/// A digest of what a caller calls its end user; empty for no name.
std::string end_user_named(std::string_view name);

/// What a turn needs from records that may lie far behind the window. It is a fold over the log, stored in the append
/// that changes it, so applying a conversation's records in order always rebuilds it.
struct Checkpoint {
  /// The latest cut under each limit, least recently made first.
  std::vector<Cut> cuts;
  std::vector<Omission> omissions;
  /// The number of the latest summary, or 0. A retraction may have voided it; see `read_summary`.
  Seq summary = 0;
  /// The oldest message that was retracted since that summary was written, or 0.
  Seq retracted_from = 0;
  std::string chosen_model;
  /// By model.
  std::map<std::string, Measure, std::less<>> measures;
  std::map<std::string, Usage, std::less<>> usage;
  /// The sum of those calls that had the rates of a long prompt, which a sum of tokens does not show.
  std::map<std::string, Call, std::less<>> long_calls;
  /// Of the latest completed turn's last request.
  std::optional<Fingerprint> last_request;
  /// The end of the latest completed turn, and whether a provider has refused a request since.
  Seq accepted_through = 0;
  bool refused = false;
  /// Whether a note or a result has ever quoted something.
  bool has_quotes = false;
  /// Whether a message has ever brought a file with text.
  bool has_documents = false;
  /// Whom it is for, once a turn has had settings: as `end_user_named` gives, or `several_end_users`.
  std::optional<std::string> end_user;

  /// While the bot is paused here: the latest mark, with the latest operator and reason since the pause began.
  std::optional<HandoffMark> pause;

  /// Returns whether anything changed.
  bool apply(const Record& record);
  /// Where requests under `limit` start; 0 if there is no cut.
  [[nodiscard]] Seq cut_under(std::string_view limit) const;

  [[nodiscard]] std::string encode() const;
  static Checkpoint decode(std::string_view json);
};

/// The newest summary that stands, as a record: one that covers nothing retracted and has not been erased.
Task<std::optional<Record>> read_summary(Store& store, const Scope& conversation, const Checkpoint& checkpoint);

}  // namespace confab
