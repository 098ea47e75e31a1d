#include <algorithm>
#include <confab/text.hpp>

#include "common/builtins.hpp"

namespace confab {
namespace {

constexpr std::int64_t smallest_default = 512;
constexpr std::int64_t largest_default = 65536;

void keep_calls(AfterReceive& turn, const std::vector<std::string>& excluded) {
  const auto is_kept = [&excluded](const Part& part) {
    const auto* call = part.as<ToolCall>();
    return call != nullptr && std::ranges::find(excluded, call->name) == excluded.end();
  };
  if (std::ranges::none_of(turn.reply().parts, is_kept)) return;
  for (Part& part : turn.edit_reply().parts) {
    if (is_kept(part)) part.as<ToolCall>()->transient = false;
  }
}

Task<std::int64_t> calls_in_round(AfterTool& turn) {
  for (Seq before = last_seq;;) {
    const std::vector<Message> newest = co_await turn.read_history(before, 8);
    for (const Message& message : newest) {
      if (message.role() != Role::assistant) continue;
      co_return std::ranges::count_if(message.parts(), [](const Part& part) { return part.as<ToolCall>() != nullptr; });
    }
    if (newest.empty()) co_return 1;
    before = newest.back().seq();
  }
}

/// The results of one round share a third of the window, so that they do not push the history out.
Task<std::int64_t> default_limit(AfterTool& turn) {
  const std::string& text = turn.result().text;
  if (std::ssize(text) <= smallest_default) co_return smallest_default;
  const std::int64_t tokens = turn.model().room() / 3 / std::max<std::int64_t>(1, co_await calls_in_round(turn));
  const std::string sample = excerpt(text, largest_default);
  const std::int64_t bytes = tokens * std::ssize(sample) / Message(Role::user, sample).estimated_tokens();
  co_return std::clamp(bytes, smallest_default, largest_default);
}

void create(PluginSetup& setup) {
  const Options& options = setup.options();
  setup.after_receive([excluded = options.texts("exclude")](AfterReceive& turn) -> Task<> {
    keep_calls(turn, excluded);
    co_return;
  });

  const std::int64_t given = options.has("max_result_bytes") ? options.integer("max_result_bytes") : 0;
  setup.after_tool([given](AfterTool& turn) -> Task<> {
    const auto limit = static_cast<std::size_t>(given != 0 ? given : co_await default_limit(turn));
    if (turn.result().text.size() > limit) turn.replace_result(excerpt(turn.result().text, limit));
  });
}

}  // namespace

void add_record_tools_plugin(Registry& registry) {
  registry.add_plugin({
      .name = "record_tools",
      .help = "Keeps tool calls and results in the history that later turns see.",
      .options =
          {
              Option::integer("max_result_bytes",
                              "A longer result is excerpted; by default, a round's share a third of the window.")
                  .between(64, 16 * 1024 * 1024),
              Option::list_of(Option::text("exclude", "Tools that serve their own turn, then leave one line.")),
          },
      .on_by_default = true,
      .create = create,
      .keeps_reply_text = true,
  });
}

}  // namespace confab
