#include "record_tools.hpp"

#include <algorithm>
#include <confab/text.hpp>

namespace confab {
namespace {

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

void create(PluginSetup& setup) {
  const Options& options = setup.options();
  setup.after_receive([excluded = options.texts("exclude")](AfterReceive& turn) -> Task<> {
    keep_calls(turn, excluded);
    co_return;
  });

  const std::int64_t given = options.has("max_result_bytes") ? options.integer("max_result_bytes") : 0;
  setup.after_tool([given](AfterTool& turn) -> Task<> {
    // A byte for each token of room is about a third of the window, so one result does not push the history out.
    const auto limit = static_cast<std::size_t>(given != 0 ? given : std::min(turn.model().room(), largest_default));
    if (turn.result().text.size() > limit) turn.replace_result(excerpt(turn.result().text, limit));
    co_return;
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
                              "A longer result is excerpted; by default, about a third of the window, up to 64 KiB.")
                  .between(64, 16 * 1024 * 1024),
              Option::list_of(Option::text("exclude", "Tools that serve their own turn, then leave one line.")),
          },
      .on_by_default = true,
      .create = create,
  });
}

}  // namespace confab
