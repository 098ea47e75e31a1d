#pragma once

#include <string>
#include <vector>

#include "bot/channels/station.hpp"

namespace confab::channels {

/// What one errand does about calls that await approval: whose they are, where they wait, and what its chat is shown.
class Consent {
 public:
  /// It adds to `writes` what is to be stored with the errand's next stage.
  Consent(Station& station, Errand& errand, std::vector<StateWrite>& writes)
      : station_(station),
        bot_(station.host.bot()),
        errand_(errand),
        writes_(writes),
        owner_(station.queues.full_id(errand.chat.id)) {}

  Task<std::vector<AwaitedCall>> waiting_calls(Address where);
  /// The bot would take another person's message aside itself, but a restart must know where the turn is. A post
  /// withdraws nobody's calls, not even its author's.
  Task<> step_aside();
  /// A member's call may wait on the side, or where the group was before. A message withdraws it there too.
  Task<> withdraw_calls_elsewhere();
  Task<> dismiss(Address where, Seq begun_by = last_seq);
  void note_shown(const std::vector<AwaitedCall>& calls);
  /// For a call that was settled outside the chat: takes away the buttons of the question about it. Once its turn
  /// `is_closed`, a question that is still open is a later turn's, and stays.
  Task<> retire_question(bool is_closed);
  /// In a group, calls may wait in several conversations. An answer is for the one that `key` names, or else for its
  /// author's own. Returns false, and says why, if it could only be for someone else's: it may have been sent twice.
  Task<bool> turn_to_answered_call(std::string key);
  [[nodiscard]] std::vector<std::string> seen_keys() const;
  void ask_about_unseen(const std::vector<AwaitedCall>& calls);
  void ask_about(const std::vector<AwaitedCall>& calls);

 private:
  [[nodiscard]] Address address() const { return {owner_, errand_.conversation}; }
  [[nodiscard]] bool is_from_member() const { return errand_.author != owner_; }
  [[nodiscard]] bool is_own(const Showing& showing) const;
  [[nodiscard]] bool are_of_another(const std::vector<AwaitedCall>& calls) const;
  [[nodiscard]] std::string asker_digest(const std::string& id) const;
  [[nodiscard]] std::string how_to_answer(const std::vector<AwaitedCall>& calls) const;

  Station& station_;
  const Door& bot_;
  Errand& errand_;
  std::vector<StateWrite>& writes_;
  std::string owner_;
};

}  // namespace confab::channels
