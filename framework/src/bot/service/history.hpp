#pragma once

#include <confab/search.hpp>

#include "bot/service/views.hpp"
#include "config/config.hpp"
#include "log/conversations/listing.hpp"
#include "log/explain/figures.hpp"
#include "log/explain/spending.hpp"
#include "log/files/uploads.hpp"
#include "log/history/deletion.hpp"
#include "log/history/import.hpp"
#include "log/outcome/progress.hpp"
#include "log/search/nearness.hpp"

namespace confab {

/// Who is asking.
struct Caller {
  enum class Trust : std::uint8_t {
    /// Reaches their own conversations, and is an administrator where a bot's file says so.
    user,
    /// The same, but an administrator of every bot.
    admin,
    /// Code of this process, such as a command or a channel. It reaches everything, and says itself who is speaking.
    program,
    /// Someone on a web site. They reach their own conversations, have no commands, and approve nothing.
    visitor,
  };

  [[nodiscard]] bool may_use(std::string_view bot) const;
  [[nodiscard]] bool is_admin(const Config& bot) const;
  /// Only the bot's file makes a person one. By itself it opens nobody's conversations: see `oversees`.
  [[nodiscard]] bool is_operator(const Config& bot) const;

  /// Empty for someone unknown, who may use no bot.
  std::string user;
  Trust trust = Trust::user;
  /// Those that the caller is limited to; empty for all.
  std::vector<std::string> bots;
  /// The owner whose conversations an operator reaches in place of their own; empty for everyone's. It comes from
  /// `oversee`, in oversight.hpp, which has recorded why.
  std::optional<std::string> oversees;
  /// The trace that the caller's turns continue.
  TraceContext trace;
};

/// A bot's history, as one caller may use it. It needs no model and no plugin.
///
/// Each call refuses a scope that is not the caller's, and throws `invalid_input` for a name that cannot be stored.
/// One that reads a conversation throws `not_found` if there is none, unless it says otherwise.
class History {
 public:
  /// `providers` are asked to delete what their services keep.
  History(Environment& environment, const Config& config, Store& store, Caller caller, ProviderSource providers = {})
      : environment_(environment),
        config_(config),
        store_(store),
        caller_(std::move(caller)),
        providers_(std::move(providers)) {}
  History(const History&) = default;
  virtual ~History() = default;

  [[nodiscard]] Environment& environment() const { return environment_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Caller& caller() const { return caller_; }
  /// Gives it back, unless it is refused.
  [[nodiscard]] Scope allowed(Scope scope) const;
  [[nodiscard]] Scope scope_of(const Address& address) const;
  /// The conversation of that id of the caller, or of the owner whom they oversee; without one, all of them.
  [[nodiscard]] Scope own(std::string conversation = {}) const {
    return allowed({config_.name, caller_.oversees.value_or(caller_.user), std::move(conversation)});
  }
  /// For what only its owner may do in a conversation: refuses an operator who oversees it. `what` is a verb phrase.
  void refuse_overseer(std::string_view what) const;

  /// See listing.hpp for these six.
  [[nodiscard]] Task<> list(Scope within, std::function<void(const ConversationInfo&)> visit) const;
  [[nodiscard]] Task<ConversationPage> page(Scope within, ListCursor cursor, std::size_t limit) const;
  [[nodiscard]] Task<ConversationPage> parked_page(ListCursor cursor, std::size_t limit) const;
  [[nodiscard]] Task<> label(Scope conversation, Labels labels) const;
  [[nodiscard]] Task<ConversationInfo> heading(Scope conversation) const;
  [[nodiscard]] Task<std::string> title(Scope conversation) const;
  /// Best first. With `rebuild`, which is for administrators, the index is made afresh.
  [[nodiscard]] Task<std::vector<Hit>> search(std::vector<Scope> within, SearchQuery query, bool rebuild = false) const;

  /// What the owners within these scopes keep for the end user of that name; see end_user_data.hpp.
  [[nodiscard]] Task<struct EndUserData> end_user_data(std::vector<Scope> within, std::string name) const;
  [[nodiscard]] Task<> export_end_user(const EndUserData& data, std::function<void(std::string_view)> write,
                                       OnProgress progress) const;
  /// For after their conversations have gone: facts and whatever else is theirs in an owner's state.
  [[nodiscard]] Task<> erase_end_user_state(const EndUserData& data) const;

  /// Whether nothing is stored there that an export would hold, not even state.
  [[nodiscard]] Task<bool> is_empty(Scope within) const;
  /// Why the ids of that user may not be all that the bot knows them by, with the way out; nothing if they are sure.
  /// That happens when an id under `users` lacks its variable, and the store has an owner who could fill its place.
  [[nodiscard]] Task<std::optional<std::string>> doubt_about_ids(std::string user) const;

  [[nodiscard]] Task<> require(Scope conversation) const;
  /// Grows with each change; 0 if there is no such conversation.
  [[nodiscard]] Task<Seq> revision(Scope conversation) const;
  /// The number of the last turn, if that is neither closed nor parked.
  [[nodiscard]] Task<std::optional<std::uint64_t>> open_turn(Scope conversation) const;
  /// Gives the turns that a person is shown (see shown_turns.hpp), newest first, for as long as `take` returns true;
  /// returns whether there are older ones.
  [[nodiscard]] Task<bool> read_turns(Scope conversation, std::optional<std::uint64_t> before,
                                      std::function<Task<bool>(TurnView)> take) const;
  /// A turn from `turn` on, before which `read_turns` gives what is still shown now. Nothing if only the end is such.
  [[nodiscard]] Task<std::optional<std::uint64_t>> settled_turn(Scope conversation, std::uint64_t turn) const;
  /// The first and last of each run of the turns that stood when that one began, oldest first.
  [[nodiscard]] Task<std::vector<std::pair<std::uint64_t, std::uint64_t>>> turns_before(Scope conversation,
                                                                                        std::uint64_t turn) const;
  /// What is stored of a running turn.
  [[nodiscard]] Task<TurnView> read_turn(const Progress& running) const;
  /// The latest standing messages, if any, newest first.
  [[nodiscard]] Task<std::vector<Message>> read_messages(Scope conversation, std::size_t limit) const;
  /// Nothing if that record is no message.
  [[nodiscard]] Task<std::optional<Message>> read_message(Scope conversation, Seq seq) const;
  /// All records, oldest first, as they stood when the call began.
  [[nodiscard]] Task<> read_log(Scope conversation, std::function<Task<>(const LogEntry&)> visit) const;
  /// For administrators and operators. By default it explains the last turn.
  [[nodiscard]] Task<Explanation> explain(Scope conversation, std::optional<std::uint64_t> turn) const;
  [[nodiscard]] Task<std::map<SpendingKey, Spending>> spending(Scope within) const;
  /// Everyone's, from the day of `since` on.
  [[nodiscard]] Task<DailyFigures> figures(Time since) const;

  /// The bytes of an image or file to which a message of this conversation refers.
  [[nodiscard]] Task<std::string> read_file(Scope conversation, std::string digest) const;
  /// `file` has its `name` and `bytes`. Throws `too_large` past the limit for one file.
  [[nodiscard]] Task<Upload> upload(Scope owner, Attachment file, std::string purpose) const;
  /// Newest first, behind the one whose id is `after`.
  [[nodiscard]] Task<std::vector<Upload>> uploads(Scope owner, std::optional<std::string> after,
                                                  std::size_t limit) const;
  /// These two throw `not_found`. A message that was sent the file keeps it.
  [[nodiscard]] Task<Upload> find_upload(Scope owner, std::string id, bool with_bytes) const;
  [[nodiscard]] Task<> erase_upload(Scope owner, std::string id) const;

  /// See the functions of log/history/ for the rest. Each waits for the turns that are running where it writes.
  [[nodiscard]] Task<> write_export(std::vector<Scope> selection, std::function<void(std::string_view)> write,
                                    OnProgress progress) const;
  [[nodiscard]] Task<> import_from(JsonScanner& scanner, ImportOptions options, ImportTally& tally) const;
  [[nodiscard]] virtual Task<std::uint64_t> fork(Scope source, Scope target, std::optional<std::uint64_t> turn) const;
  [[nodiscard]] virtual Task<Deletion> erase(Erasure erasure, OnErased report) const;

 protected:
  /// Compares a query with the stored vectors. Nothing if the file has no `embeddings`, or they cannot be used now.
  /// Without a running bot it writes nothing, so its one call is not counted, and it logs why it gave nothing.
  [[nodiscard]] virtual Task<std::optional<Nearness>> nearness(const std::vector<Scope>& scopes,
                                                               const std::string& query) const;
  /// Rids the store's files of what has been erased, now or soon.
  [[nodiscard]] virtual Task<> scrub() const { return store_.scrub(); }
  void allow_all(const std::vector<Scope>& scopes) const;
  void allow(const Erasure& erasure) const;

 private:
  [[nodiscard]] std::function<std::string(const std::string&)> person_of() const;
  [[nodiscard]] Task<TurnView> view_of(Scope conversation, std::vector<Record> turn) const;
  void require_admin(std::string_view what) const;

  Environment& environment_;
  const Config& config_;
  Store& store_;
  Caller caller_;
  ProviderSource providers_;
};

inline const Caller this_program{.user = "local", .trust = Caller::Trust::program};

}  // namespace confab
