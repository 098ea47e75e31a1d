#pragma once

#include <string_view>

#include "log/history/import.hpp"

namespace confab {

constexpr std::string_view zip_signature = "PK\x03\x04";

/// For the end of an error.
constexpr std::string_view known_shapes =
    "confab reads its own exports, those of ChatGPT, Claude, LibreChat, Open WebUI and Telegram Desktop (as JSON, not "
    R"(HTML), ShareGPT files, and chat logs of {"role": "user", "content": "…"} or {"messages": […]}, all in UTF-8)";

/// As `import_history`, and also for the exports of other programs, which it then indexes for search.
/// docs/formats/chat-logs.md gives the rules. After a fault, whole turns stay, and a second run carries on.
Task<> import_any(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                  ImportTally& tally);

}  // namespace confab
