#pragma once

#include <confab/plugin.hpp>
#include <confab/provider.hpp>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cases/request_lines.hpp"

/// What came from outside while a case ran. docs/formats/recordings.md has the stored form.
namespace confab::cases {

struct RecordedCall {
  int turn = 0;
  bool is_judges = false;
  RequestLines request;
  /// As `portable_reply` gives it.
  Reply reply;
  /// In place of the reply.
  std::optional<Error> error;
  bool is_used = false;
};

/// The tools of a server, from a turn on. They have nothing to `run`.
struct RecordedTools {
  std::string source;
  int turn = 0;
  std::vector<Tool> tools;
};

/// A call of a tool that was allowed to run.
struct RecordedRun {
  std::string tool;
  std::string arguments;
  std::string result;
  bool is_error = false;
  std::vector<Attachment> files;
  bool is_used = false;
};

struct Recording {
  /// What the services said of their models, by the models' ids.
  std::map<std::string, ModelLimits> limits;
  std::map<std::string, std::int64_t> silent_windows;
  std::vector<RecordedTools> tool_lists;
  std::vector<RecordedCall> calls;
  std::vector<RecordedRun> runs;
};

/// Takes the secrets out of each text in `json`.
void redact_all(Json& json, const Environment& environment);

/// Without what only its provider can read, such as signatures, and with `maker` in that provider's place. It counts as
/// many tokens as before.
Reply portable_reply(const Reply& reply, const std::string& maker);

/// The folder with the recordings of a file of cases.
std::filesystem::path recordings_folder(const std::filesystem::path& cases_file);
/// The file for one case. No two names share one, even where letter case is ignored.
std::filesystem::path recording_file(const std::filesystem::path& cases_file, const std::string& name);

/// Nothing if there is no such file. Throws `invalid_input` for one that is damaged.
std::optional<Recording> read_recording(const std::filesystem::path& file);
/// Leaves out what is not used, and secrets. Returns false if the file held just that already.
bool write_recording(const std::filesystem::path& file, const std::string& name, const Recording& recording,
                     Environment& environment);

/// These two are for any file in that folder, and behave likewise. Null if there is none.
Json read_recorded_json(const std::filesystem::path& file);
bool write_recorded_json(const std::filesystem::path& file, const Json& content, Environment& environment);

}  // namespace confab::cases
