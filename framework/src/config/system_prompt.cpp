#include "config/text_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <confab/error.hpp>

#include "base/strings.hpp"
#include "config/source_text.hpp"

namespace confab {
namespace {

bool names_a_file(std::string_view prompt, const std::filesystem::path& folder) {
  constexpr std::array endings{".md", ".markdown", ".txt", ".prompt"};
  const auto is_its_ending = [&](const char* ending) { return boost::algorithm::iends_with(prompt, ending); };
  if (prompt.find_first_of(" \n") == std::string_view::npos && std::ranges::any_of(endings, is_its_ending)) return true;
  std::error_code ignored;
  return prompt.find_first_of("./") != std::string_view::npos && is_regular_file(folder / prompt, ignored);
}

/// Throws, with the cause and the fix.
std::string read_prompt_file(const std::filesystem::path& file) {
  const auto refusal = [&](std::string_view fault) {
    return Error(Errc::invalid_config, fmt::format("{}: {}", file.string(), fault));
  };
  std::error_code failure;
  if (status(file, failure).type() == std::filesystem::file_type::not_found)
    throw refusal("no such file; a path counts from the folder of the bot's file");
  if (!failure && !is_regular_file(file, failure)) throw refusal("this is not a file; name the one with the prompt");

  const std::string text = plain_text_of(read_config_file(file), file);
  if (is_blank(text)) throw refusal("it is empty; write the prompt in it, or remove `system_file`");
  return std::string(trimmed(text));
}

}  // namespace

std::string read_system_prompt(const Value& root, Faults& faults) {
  const std::shared_ptr<const Value> prompt = root.child("system");
  const std::shared_ptr<const Value> file = root.child("system_file");
  const bool has_file = file->origin != Value::Origin::absent;
  if (prompt->origin != Value::Origin::absent) {
    std::string text = Options(prompt).text();
    if (has_file) {
      faults.add(file->position, "`system_file` stands in place of `system`; keep one of the two");
    } else if (names_a_file(trimmed(text), root.file->folder)) {
      faults.add(prompt->position,
                 "`system` is the prompt itself, and this is a file's name; to read the prompt from that file, write "
                 "`system_file` in place of `system`");
    }
    return text;
  }
  try {
    if (has_file) return read_prompt_file(Options(file).path());
  } catch (const Error& error) {
    faults.add(file->position, fmt::format("cannot use `system_file`: {}", error.what()));
  }
  return "";
}

}  // namespace confab
