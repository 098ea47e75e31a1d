#pragma once

#include <cstdint>
#include <string_view>

namespace confab {

/// How much of a text's Markdown cmark-gfm can be asked to parse. On some texts its time or memory is quadratic: a
/// table of 6 KB takes it 240 MiB.
enum class Affordable : std::uint8_t { nothing, all_but_tables, all };

Affordable affordable_markdown(std::string_view text);

}  // namespace confab
