#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <confab/registry.hpp>
#include <confab/testing/fake_environment.hpp>
#include <confab_stores/stores.hpp>
#include <memory>

#include "config/builtins.hpp"
#include "config/config.hpp"
#include "config/dot_env.hpp"
#include "fuzz/target.hpp"
#include "log/conversations/listing.hpp"
#include "log/foreign/foreign_import.hpp"
#include "log/history/export.hpp"
#include "tokenizer/rank_file.hpp"
#include "tokenizer/tokenizer.hpp"

namespace confab::fuzz {
namespace {

std::optional<std::string> system_prompt_in(std::string_view yaml) {
  static const Registry registry = [] {
    Registry builtins;
    add_builtins(builtins);
    return builtins;
  }();
  testing::FakeEnvironment environment;
  environment.variables = {{"HOME", "/nowhere"}, {"API_KEY", "sk-never-shown"}, {"EMPTY", ""}, {"N", "7"}};
  try {
    return parse_config(yaml, "/nowhere/bot.yaml", registry, environment).system;
  } catch (const Error& error) {
    require(error.code() == Errc::invalid_config, "a bad file is a fault of configuration");
    require(environment.redact(error.what()).find("never-shown") == std::string::npos, "no fault quotes a secret");
    return std::nullopt;
  }
}

bool fuzz_config(std::string_view input) {
  // These would open whatever file the input names.
  if (input.find("load") != std::string_view::npos || input.find("tokenizer") != std::string_view::npos) return false;
  // The fuzzer learns the secret from comparisons, and what the file itself says may be quoted.
  if (input.find("never-shown") != std::string_view::npos) return false;
  const std::optional<std::string> system = system_prompt_in(input);
  if (system && input.find_first_of("\r\xEF") == std::string_view::npos) {
    require(system_prompt_in("\xEF\xBB\xBF" + boost::replace_all_copy(std::string(input), "\n", "\r\n")) == system,
            "a file reads the same as Windows saves it");
  }
  return system.has_value();
}

bool fuzz_dot_env(std::string_view input) {
  testing::FakeEnvironment environment;
  const DotEnv file = parse_dot_env(input, ".env", environment);
  for (const auto& [name, value] : file.values) require(is_utf8(name) && is_utf8(value), "its variables are text");
  return file.fault.empty() && !file.values.empty();
}

/// A store to import into.
class Importer {
 public:
  /// Nothing if the file is refused.
  std::optional<ImportTally> take(std::string_view file, Cut how) {
    const std::vector<std::string_view> pieces = cut(file, how);
    std::size_t next = 0;
    JsonScanner scanner([&]() -> Task<std::string_view> { co_return next < pieces.size() ? pieces[next++] : ""; }, "f");
    const ImportOptions options{.bot = "bot", .now = environment_.clock().now()};
    ImportTally tally;
    if (environment_.error_of(import_any(environment_, *store_, scanner, options, tally))) return std::nullopt;
    return tally;
  }

  std::string exported() {
    std::string file;
    environment_.run(export_history(
        *store_, "bot", {{.bot = "bot"}}, [&file](std::string_view lines) { file += lines; },
        [](std::string_view, std::uint64_t) {}));
    return file;
  }

  /// The ids in the list from `cursor` on, which is read `limit` at a time.
  std::vector<std::string> listed(std::string_view cursor, std::size_t limit) {
    std::vector<std::string> ids;
    for (std::optional<ListCursor> next = ListCursor{std::string(cursor)}; next;) {
      const ConversationPage page = environment_.run(read_page(*store_, {.bot = "bot"}, *next, limit));
      for (const ConversationInfo& info : page.conversations) ids.push_back(info.scope.conversation);
      next = page.next;
    }
    return ids;
  }

 private:
  testing::FakeEnvironment environment_;
  std::unique_ptr<Store> store_ = make_memory_store();
};

bool fuzz_import(std::string_view input) {
  Importer whole;
  Importer in_pieces;
  const std::optional<ImportTally> tally = whole.take(input, Cut::whole);
  const std::string exported = whole.exported();
  require(in_pieces.take(input, Cut::pieces).has_value() == tally.has_value() && in_pieces.exported() == exported,
          "an import is the same however the bytes are cut");
  if (!tally || tally->written == 0) return false;

  require(whole.take(input, Cut::whole) && whole.exported() == exported, "a second import adds nothing");
  Importer restored;
  require(restored.take(exported, Cut::whole) && restored.exported() == exported, "an export is restored exactly");
  return true;
}

bool fuzz_list_cursor(std::string_view input) {
  Importer importer;
  importer.take(R"({"conversation":"a","messages":[{"role":"user","content":"Hi","time":1767225600}]}
{"conversation":"b","messages":[{"role":"user","content":"Hi","time":1767312000}]}
{"conversation":"c","messages":[{"role":"user","content":"Hi","time":1767312000}]})",
                Cut::whole);
  const std::vector<std::string> all = importer.listed("", 10);
  const std::vector<std::string> rest = importer.listed(input, 1);
  require(all.size() == 3 && std::mismatch(rest.rbegin(), rest.rend(), all.rbegin(), all.rend()).first == rest.rend(),
          "any cursor gives the rest of the list, and each conversation once");
  return !rest.empty();
}

/// A rank file needs every single byte, and then the input follows.
bool fuzz_rank_file(std::string_view input) {
  static const std::string single_bytes = [] {
    std::string lines;
    for (int byte = 0; byte < 256; ++byte)
      lines += base64(std::string(1, static_cast<char>(byte))) + ' ' + std::to_string(byte) + '\n';
    return lines;
  }();
  unless_refused([input] { return bpe::parse_rank_file(input); });
  auto file = unless_refused([input] { return bpe::parse_rank_file(single_bytes + std::string(input)); });
  if (!file) return false;
  constexpr std::string_view text = "hello there";
  const std::int64_t tokens = Tokenizer(std::move(*file)).count(text);
  require(tokens >= 2 && tokens <= std::ssize(text), "a word has a token, and a token has a byte");
  return true;
}

}  // namespace

Targets file_targets() {
  return {{"config", fuzz_config},          {"dot_env", fuzz_dot_env},     {"chat_log", fuzz_import},
          {"export", fuzz_import},          {"other_export", fuzz_import}, {"rank_file", fuzz_rank_file},
          {"list_cursor", fuzz_list_cursor}};
}

}  // namespace confab::fuzz
