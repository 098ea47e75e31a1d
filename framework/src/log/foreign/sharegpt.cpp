#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <confab/error.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/foreign/format.hpp"
#include "log/foreign/values.hpp"
#include "log/history/log_message.hpp"

namespace confab::foreign {
namespace {

class ShareGpt final : public Format {
 public:
  ShareGpt()
      : Format({.program = "ShareGPT",
                .id_prefix = "sharegpt",
                .telling = {"conversations/from", "conversations/role", "items/from"},
                .kept = {"id", "title"},
                .messages = {"conversations", "items"}}) {}

  /// Its ids, if any, are often mere numbers, which another file has too.
  [[nodiscard]] Heading heading(const Json& header, Ends ends) const override {
    const std::string id = text_at(header, "id");
    return {.id = fmt::format("{} {}", id, id.empty() ? ends.last : ends.first), .title = text_at(header, "title")};
  }

  [[nodiscard]] Stamp stamp(const Json&) const override { return {}; }

  [[nodiscard]] std::optional<Said> decode(const Json& message, const Setting& setting) const override {
    static const std::set<std::string> assistants{"assistant", "bard", "bing", "bot", "chatgpt", "gpt", "model"};
    const std::string from =
        boost::algorithm::to_lower_copy(text_at(message, message.contains("from") ? "from" : "role"));
    const std::string text = text_at(message, message.contains("value") ? "value" : "content");
    if (from == "human" || from == "user") return Said{.role = Role::user, .text = text};
    if (assistants.contains(from)) return Said{.role = Role::assistant, .text = without_page_markup(text)};
    if (from != "system" && from != "observation" && !from.starts_with("function") && !from.starts_with("tool")) {
      throw Error(Errc::invalid_input,
                  fmt::format(R"(a message is "from" {:?}; make that human, gpt or system)", abbreviated(from, 80)));
    }
    ++setting.skipped[from == "system" ? Skipped::hidden : Skipped::tools];
    return std::nullopt;
  }

 private:
  /// The site itself kept each reply as the HTML of ChatGPT's page.
  static std::string without_page_markup(std::string text) {
    static const RE2 page(R"(^<div class="[^"]*markdown)");
    static const RE2 button("(?s)<button.*?</button>");
    static const RE2 line_end(R"(</(?:p|li|pre|h\d|tr)>|<br/?>)");
    static const RE2 tag("<[^>]*>");
    static const RE2 entity("&(amp|lt|gt|quot|nbsp);");
    static const std::map<std::string_view, std::string> characters{
        {"amp", "&"}, {"lt", "<"}, {"gt", ">"}, {"quot", "\""}, {"nbsp", " "}};
    if (!RE2::PartialMatch(text, page)) return text;
    RE2::GlobalReplace(&text, button, "\n");
    RE2::GlobalReplace(&text, line_end, "\n");
    RE2::GlobalReplace(&text, tag, "");
    return replace_each(trimmed(text), entity, [](std::string_view name) { return characters.at(name); });
  }
};

}  // namespace

const Format& sharegpt() {
  static const ShareGpt format;
  return format;
}

}  // namespace confab::foreign
