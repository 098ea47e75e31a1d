#include "history/history_command.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/async.hpp"
#include "base/time.hpp"
#include "config/config.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "history/import_command.hpp"
#include "history/printing.hpp"
#include "history/progress_line.hpp"
#include "history/whole_file.hpp"
#include "history/wording.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/conversations/remote_objects.hpp"
#include "log/history/deletion.hpp"
#include "log/history/end_user_data.hpp"
#include "program/program.hpp"

namespace confab {
namespace {

void write_json(const Json& line) { write_out(printable_json(dump_json(line)) + '\n'); }

std::optional<std::string> usage_fault(const HistoryArguments& arguments) {
  if (arguments.action == HistoryAction::file) {
    if (!is_file_digest(arguments.digest))
      return "a digest is 64 hexadecimal digits; copy it from an outcome line or from `confab history show`";
    if (!arguments.output && is_terminal(Stream::out)) return "a file could garble the terminal; add -o FILE";
  }
  if (arguments.end_user && arguments.conversation) return "-c and --end-user exclude each other; give one";
  if (arguments.action != HistoryAction::delete_) return std::nullopt;
  const bool is_named = arguments.conversation || arguments.user || arguments.end_user;
  if (!is_named && !arguments.older_than && !arguments.all) {
    return "say what to delete: -c ID, --user USER, --older-than AGE or --all";
  }
  if (is_named && arguments.all) return "--all means the whole bot; leave it out to delete what -c or --user names";
  if (arguments.older_than && !parse_duration(*arguments.older_than)) {
    return fmt::format("--older-than {:?} is not an age; give a number and s, m, h, d or w, as in 90d",
                       *arguments.older_than);
  }
  return std::nullopt;
}

void tell_of_remote_copies(const RemoteErasure& remote, bool dry_run) {
  if (remote.deleted > 0) cli::complain(fmt::format("deleted {}", counted(remote.deleted, "remote object")));
  for (const RemoteCopy& copy : remote.remaining) {
    cli::complain(
        fmt::format("{} {}: {}", dry_run ? "would delete at" : "remains at", service_of(copy.maker), copy.object));
  }
  if (dry_run || remote.remaining.empty()) return;
  cli::complain(
      fmt::format("could not delete {}: {}", counted(remote.remaining.size(), "remote object"), remote.cause));
  cli::complain("put that right and run this command again");
}

class HistoryCommand {
 public:
  HistoryCommand(Environment& environment, const Registry& registry, Config config, HistoryArguments arguments)
      : environment_(environment), registry_(registry), config_(std::move(config)), arguments_(std::move(arguments)) {}

  Task<int> run() {
    if (arguments_.action == HistoryAction::import_) import_.emplace(environment_, arguments_);
    // An erasure may remove the files that a reader is using. A backup then starts again, as nothing has been shown.
    for (int tries = arguments_.output ? 4 : 1;;) {
      const std::optional<Error> failure = co_await attempt(act_on_open_store());
      if (!failure) co_return exit_code_;
      if (--tries == 0 || failure->code() != Errc::store_unreadable) throw Error(*failure);
    }
  }

 private:
  Task<> act_on_open_store() {
    return cli::with_store(environment_, config_, writes() ? Access::write : Access::read, [this](Store& store) {
      history_.emplace(environment_, config_, store, this_program, [this] { return make_providers(); });
      return check_ids_and_act();
    });
  }

  [[nodiscard]] bool writes() const {
    return arguments_.action == HistoryAction::import_ || arguments_.action == HistoryAction::fork ||
           (arguments_.action == HistoryAction::delete_ && !arguments_.dry_run);
  }

  Task<> check_ids_and_act() {
    const bool takes_person = arguments_.user && !arguments_.conversation && arguments_.action != HistoryAction::show &&
                              arguments_.action != HistoryAction::file && arguments_.action != HistoryAction::fork &&
                              arguments_.action != HistoryAction::import_;
    const auto doubt = takes_person ? co_await history_->doubt_about_ids(*arguments_.user) : std::nullopt;
    if (doubt && arguments_.action == HistoryAction::delete_)
      throw Error(Errc::invalid_config, fmt::format("nothing was erased: {}", *doubt));
    if (doubt) cli::complain(fmt::format("this may leave out some of their history: {}", *doubt));
    end_user_.reset();
    if (arguments_.end_user) end_user_ = co_await history_->end_user_data(selection(), *arguments_.end_user);
    co_await act();
  }

  Task<> act() {
    switch (arguments_.action) {
      case HistoryAction::list:
        return list();
      case HistoryAction::show:
        return show_conversation(*history_, conversation(), {.json = arguments_.json, .all = arguments_.all});
      case HistoryAction::file:
        return write_file();
      case HistoryAction::export_:
        return write_export();
      case HistoryAction::import_:
        return import_file();
      case HistoryAction::fork:
        return fork();
      case HistoryAction::search:
        return search();
      case HistoryAction::delete_:
        break;
    }
    return erase();
  }

  [[nodiscard]] Scope conversation() const {
    return {config_.name, arguments_.user.value_or("local"), arguments_.conversation.value_or("default")};
  }

  [[nodiscard]] std::set<std::string> ids_of_user() const {
    const User user = config_.user(*arguments_.user);
    return {user.ids.begin(), user.ids.end()};
  }

  [[nodiscard]] std::vector<Scope> selection() const {
    if (end_user_) return end_user_->conversations;
    if (arguments_.conversation) return {conversation()};
    if (!arguments_.user) return {Scope{.bot = config_.name}};
    std::vector<Scope> owners;
    for (const std::string& id : ids_of_user()) owners.push_back({.bot = config_.name, .owner = id});
    return owners;
  }

  [[nodiscard]] std::string place() const {
    return config_.store->locate(config_.store_setup(environment_, Access::read));
  }

  Task<> list() {
    if (co_await print_conversations(*history_, selection(), arguments_.json) > 0 || arguments_.json) co_return;
    const bool is_narrowed = arguments_.conversation || arguments_.user || end_user_;
    cli::complain(
        fmt::format("bot {:?} has no {}conversations in {}", config_.name, is_narrowed ? "such " : "", place()));
  }

  Task<> search() {
    const SearchQuery query{.text = fmt::to_string(fmt::join(arguments_.query, " ")),
                            .match = arguments_.any ? Match::any : Match::all,
                            .limit = arguments_.limit};
    std::vector<Hit> hits;
    if (!selection().empty()) hits = co_await history_->search(selection(), query, arguments_.rebuild);
    print_hits(hits, arguments_.json);
    if (hits.empty()) cli::complain("no message matches");
  }

  Task<> write_file() {
    const std::string bytes = co_await history_->read_file(conversation(), arguments_.digest);
    if (!arguments_.output) co_return write_out(bytes);
    WholeFile file(environment_, *arguments_.output);
    file.add(bytes);
    file.publish();
  }

  /// A missing store reads as an empty one, and must not replace a good backup.
  Task<> require_history() {
    if (!co_await history_->is_empty({.bot = config_.name})) co_return;
    throw Error(Errc::not_found,
                fmt::format("bot {:?} has no history in {}, so nothing was written; check its `name` and `store`",
                            config_.name, place()));
  }

  Task<> write_export() {
    if (arguments_.conversation) co_await history_->require(conversation());
    ProgressLine progress(environment_.clock());
    // On a terminal, the lines themselves are the progress, and are only to be looked at.
    const bool is_watched = !arguments_.output && is_terminal(Stream::out);
    std::optional<WholeFile> file;
    if (arguments_.output) co_await require_history();
    if (arguments_.output) file.emplace(environment_, *arguments_.output);
    std::uint64_t records = 0;
    const auto write = [&](std::string_view lines) {
      file ? file->add(lines) : write_out(is_watched ? printable_json(lines) : std::string(lines));
    };
    const auto count = [&](std::string_view what, std::uint64_t so_far) {
      records = so_far;
      if (!is_watched) progress.update(what, so_far);
    };
    co_await (end_user_ ? history_->export_end_user(*end_user_, write, count)
                        : history_->write_export(selection(), write, count));
    if (!file) co_return;
    file->publish();
    progress.clear();
    cli::complain(fmt::format("wrote {} to {}", counted(records, "record"), *arguments_.output));
  }

  Task<> import_file() { exit_code_ = co_await import_->run(*history_); }

  Task<> fork() {
    Scope target = conversation();
    target.conversation = arguments_.new_id.value_or(fmt::format("fork-{:08x}", environment_.random() >> 32U));
    const std::uint64_t turn = co_await history_->fork(conversation(), target, arguments_.turn);
    if (arguments_.json) {
      write_json({{"conversation", target.conversation}, {"user", target.owner}, {"turn", turn}});
    } else {
      write_out(printable(target.conversation) + '\n');
    }
  }

  void print_erased(const ErasedConversation& erased, const std::vector<std::string>& remote) const {
    if (arguments_.json) {
      Json line = {{"conversation", erased.scope.conversation}, {"user", erased.scope.owner}, {"whole", !erased.turns}};
      if (erased.turns) line["turns"] = *erased.turns;
      if (!remote.empty()) line["remote"] = remote;
      if (arguments_.dry_run) line["dry_run"] = true;
      write_json(line);
      return;
    }
    const std::string part = erased.turns ? counted(*erased.turns, "turn") + " of " : "";
    write_out(printable(
        fmt::format("{} {}{}\n", arguments_.dry_run ? "would erase" : "erased", part, describe(erased.scope))));
  }

  /// The models, and so the keys, are read only if there is something to delete.
  std::vector<Provider*> make_providers() {
    models_ = load_config(arguments_.bot_file, registry_, environment_, ConfigUse::models);
    std::vector<Provider*> providers;
    providers.reserve(models_.models.size());
    for (const ModelConfig& entry : models_.models) {
      providers.push_back(
          providers_.emplace_back(entry.provider->create(environment_, entry.model, entry.options)).get());
    }
    return providers;
  }

  [[nodiscard]] Erasure erasure_asked_for() const {
    Erasure erasure{.selection = selection(), .dry_run = arguments_.dry_run};
    if (arguments_.user && !arguments_.conversation && !end_user_) erasure.authors = config_.user(*arguments_.user).ids;
    if (arguments_.older_than) erasure.before = environment_.clock().now() - *parse_duration(*arguments_.older_than);
    return erasure;
  }

  Task<> erase() {
    const Erasure erasure = erasure_asked_for();
    if (erasure.authors.size() > 1)
      cli::complain(fmt::format("that user's ids are {}", fmt::join(erasure.authors, ", ")));
    // Reported last: what a crashed run left of that conversation must still be scrubbed.
    std::optional<Error> unknown;
    if (arguments_.conversation) unknown = co_await attempt(history_->require(conversation()));
    // Likewise, a closed pipe must not stop the erasure half-way.
    std::vector<ErasedConversation> erased;
    Deletion deletion;
    const auto deleting = [&]() -> Task<> {
      const auto note = [&erased](const ErasedConversation& each) { erased.push_back(each); };
      if (!erasure.selection.empty()) deletion = co_await history_->erase(erasure, note);
      if (end_user_ && !erasure.before && !erasure.dry_run) co_await history_->erase_end_user_state(*end_user_);
    };
    const std::optional<Error> failure = co_await attempt(deleting());
    for (const std::unique_ptr<Provider>& provider : providers_) co_await provider->close();

    std::map<std::string, std::vector<std::string>> remaining;
    for (const RemoteCopy& copy : deletion.remote.remaining) remaining[copy.prefix].push_back(copy.object);
    for (const ErasedConversation& each : erased) print_erased(each, remaining[remote_objects::prefix_for(each.scope)]);
    tell_of_remote_copies(deletion.remote, arguments_.dry_run);
    if (failure || deletion.unreadable) throw Error(failure ? *failure : *deletion.unreadable);
    const bool had_copies = deletion.remote.deleted > 0 || !deletion.remote.remaining.empty();
    if (unknown && !had_copies) throw Error(*unknown);
    if (erased.empty() && !had_copies) cli::complain("no conversation matches");
    if (!arguments_.dry_run && !deletion.is_complete()) exit_code_ = 1;
  }

  Environment& environment_;
  const Registry& registry_;
  Config config_;
  HistoryArguments arguments_;
  std::optional<ImportCommand> import_;
  std::optional<History> history_;
  std::optional<EndUserData> end_user_;
  Config models_;
  std::vector<std::unique_ptr<Provider>> providers_;
  int exit_code_ = 0;
};

}  // namespace

Task<int> run_history(Environment& environment, const Registry& registry, HistoryArguments arguments) {
  if (const std::optional<std::string> fault = usage_fault(arguments)) {
    cli::complain(*fault);
    co_return 2;
  }
  Config config = load_config(arguments.bot_file, registry, environment, ConfigUse::history);
  if (arguments.output) require_other_than(*arguments.output, {arguments.bot_file});
  if (arguments.action == HistoryAction::import_ && config.store->name == "memory") {
    cli::complain(
        "the memory store would forget the import as soon as this command ends; give the bot another `store`");
    co_return 2;
  }
  if (arguments.action == HistoryAction::delete_ && config.store->name == "memory") {
    cli::complain("a memory store is out of this command's reach; delete through the server that has it, or stop that");
    co_return 2;
  }
  HistoryCommand command(environment, registry, std::move(config), std::move(arguments));
  co_return co_await command.run();
}

}  // namespace confab
