#include "history/import_command.hpp"

#include <fmt/format.h>

#include <confab/async.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "console/output.hpp"
#include "history/progress_line.hpp"
#include "history/replayed_input.hpp"
#include "history/wording.hpp"
#include "log/foreign/accounts.hpp"
#include "log/foreign/skipped.hpp"
#include "program/program.hpp"

namespace confab {
namespace {

void tell_what_was_left_out(const ImportTally& tally) {
  for (const auto& [kind, count] : tally.skipped)
    cli::complain(fmt::format("skipped {}: {}", name_of(kind).words, grouped(count)));
  if (tally.system_messages > 0) {
    cli::complain(fmt::format("skipped {}; the system prompt comes from the bot's file",
                              counted(tally.system_messages, "system message")));
  }
  if (tally.foreign_parts > 0) {
    cli::complain(fmt::format("stored {} of a type other than text or image, which no model will be sent",
                              counted(tally.foreign_parts, "part")));
  }
  if (tally.missing_files > 0) {
    cli::complain(fmt::format("left out {} that the log only names; `history export` takes files along",
                              counted(tally.missing_files, "file")));
  }
  if (tally.self_named > 0) {
    cli::complain(
        fmt::format("-c did not apply to {} that the file names itself", counted(tally.self_named, "conversation")));
  }
  if (tally.kept_state > 0) {
    cli::complain(
        fmt::format("kept the store's own value for {} of user or bot state", counted(tally.kept_state, "key")));
  }
}

Json tally_as_json(const ImportTally& tally) {
  Json line = {{"conversations", tally.written},
               {"messages", tally.messages},
               {"unchanged", tally.unchanged},
               {"refused", tally.refused},
               {"skipped_system_messages", tally.system_messages}};
  if (tally.program.empty()) return line;
  line["from"] = tally.program;
  line["files"] = tally.files;
  line["skipped"] = Json::object();
  for (const auto& [kind, count] : tally.skipped) line["skipped"][std::string(name_of(kind).key)] = count;
  return line;
}

std::string tally_in_words(const ImportTally& tally) {
  std::string text = "imported " + counted(tally.messages, "message");
  if (tally.files > 0) text += " and " + counted(tally.files, "file");
  if (!tally.program.empty()) text += " from " + tally.program;
  text += " into " + counted(tally.written, "conversation");
  if (tally.unchanged > 0) text += fmt::format("; {} already there", counted(tally.unchanged, "conversation"));
  if (tally.refused > 0) text += fmt::format("; {} refused", counted(tally.refused, "conversation"));
  return text;
}

/// Imports one file after another, with one tally and one measure of progress.
class ImportRun {
 public:
  ImportRun(const History& history, const ImportOptions& options, ProgressLine& progress)
      : history_(history), options_(options), progress_(progress) {}

  Task<> read_input(Environment& environment, const std::filesystem::path& file, Input& input) {
    ReplayedInput twice(environment, file, input);
    co_await check_accounts([&twice] { return twice.read_first(); }, input.name());
    size_ = input.size().value_or(0);
    co_await read_file([&twice] { return twice.read_again(); }, input.name());
  }

  Task<> read_bundle(Bundle& bundle) {
    for (const Bundle::Entry* document : bundle.documents()) {
      co_await bundle.verify(*document, options_.progress);
      co_await check_accounts(bundle.stream(*document), bundle.name_of(*document));
      size_ += document->size;
    }
    for (const Bundle::Entry* document : bundle.documents())
      co_await read_file(bundle.stream(*document), bundle.name_of(*document));
  }

  ImportTally tally;

 private:
  Task<> check_accounts(ByteSource source, std::string name) {
    JsonScanner scanner(std::move(source), std::move(name));
    co_await accounts_.read(scanner, options_.progress);
  }

  Task<> read_file(ByteSource source, std::string name) {
    JsonScanner scanner([&] { return read_measured(source); }, std::move(name));
    co_await history_.import_from(scanner, options_, tally);
  }

  Task<std::string_view> read_measured(const ByteSource& source) {
    const std::string_view piece = co_await source();
    progress_.set_read(bytes_read_ += piece.size(), size_);
    co_return piece;
  }

  const History& history_;
  const ImportOptions& options_;
  ProgressLine& progress_;
  foreign::AccountCheck accounts_;
  std::uint64_t size_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace

ImportCommand::ImportCommand(Environment& environment, const HistoryArguments& arguments)
    : environment_(environment), arguments_(arguments), bundle_(Bundle::open(environment, arguments.file)) {
  if (!bundle_) input_.emplace(environment, arguments.file);
}

Task<int> ImportCommand::run(const History& history) {
  ProgressLine progress(environment_.clock());
  const User person = history.config().user(arguments_.user.value_or("local"));
  const ImportOptions options{
      .bot = history.config().name,
      .user = arguments_.user,
      .conversation = arguments_.conversation,
      .other_ids = {person.ids.begin(), person.ids.end()},
      .append = arguments_.append,
      .now = environment_.clock().now(),
      .files = bundle_.get(),
      .with_erased = arguments_.with_erased,
      .progress = [&](std::string_view what, std::uint64_t count) { progress.update(what, count); },
      .on_refused =
          [&](const Error& refusal) {
            progress.clear();
            cli::complain(refusal.what());
          }};
  ImportRun importing(history, options, progress);
  const ImportTally& tally = importing.tally;
  const std::optional<Error> failure = co_await attempt(
      input_ ? importing.read_input(environment_, arguments_.file, *input_) : importing.read_bundle(*bundle_));
  progress.clear();
  if (failure && tally.written == 0) throw Error(*failure);
  if (failure) {
    throw failure->with_message(fmt::format("{} (imported before that: {}, which a second run passes over)",
                                            failure->what(), counted(tally.written, "whole conversation")));
  }
  tell_what_was_left_out(tally);
  write_out((arguments_.json ? dump_json(tally_as_json(tally)) : tally_in_words(tally)) + '\n');
  co_return tally.refused > 0 ? 1 : 0;
}

}  // namespace confab
