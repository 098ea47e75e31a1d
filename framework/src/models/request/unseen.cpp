#include "models/request/unseen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "models/request/file_forms.hpp"
#include "models/request/token_count.hpp"

namespace confab {
namespace {

constexpr std::string_view excerpt_mark = "\n[excerpt: ";

std::vector<Part> sent_prompt(const FittedRequest& fitted, const Target& target) {
  const std::vector<Message>& messages = fitted.request.messages;
  const std::size_t start = current_turn_start(messages, target.prompt);
  std::vector<Part> parts = messages.at(start).parts();
  for (const Message& later : std::span(messages).subspan(start + 1)) {
    if (is_users_own(later)) parts.insert(parts.end(), later.parts().begin(), later.parts().end());
  }
  return parts;
}

/// A plugin may have edited the prompt too, so a mere difference says nothing.
bool has_gained(const FittedRequest& fitted, const Target& target, std::string_view mark) {
  return fitted.has_excerpts && std::ranges::any_of(sent_prompt(fitted, target), [&](const Part& part) {
           return part.as<Text>() != nullptr && part.as<Text>()->text.find(mark) != std::string::npos &&
                  std::ranges::count(target.prompt.parts(), part) == 0;
         });
}

std::ptrdiff_t count_images(const std::vector<Part>& parts) {
  return std::ranges::count_if(parts, [](const Part& part) { return part.as<Image>() != nullptr; });
}

/// Empty if the model has all that it could have of `file`.
std::string unseen_of_file(const Attachment& file, const std::vector<Part>& sent, const Model& model) {
  std::optional<FileForm> form;
  bool has_passages = false;
  for (const Part& part : sent) {
    if (const auto* same = part.as<Attachment>(); same != nullptr && same->digest == file.digest)
      form = std::max(form.value_or(FileForm::name), same->form);
    if (const auto* note = part.as<Note>()) has_passages = has_passages || note->from == passage_note_source;
  }
  if (form > FileForm::name) return {};
  if (!file.fault.empty() && model.pdf && file.pages > 0)
    return fmt::format("{}: {} could not take it as a PDF, and {}", file.name, model.name, file.fault);
  if (!file.fault.empty()) return fmt::format("{}: {}", file.name, file.fault);
  if (!has_text(file)) return {};
  if (!form) return fmt::format("{}: {} is not shown this file", file.name, model.name);
  if (has_passages)
    return fmt::format("{}: it is too long for {}, which is shown passages of it", file.name, model.name);
  return fmt::format("{}: {} could not take its text; ask again, and it is shown passages", file.name, model.name);
}

}  // namespace

std::vector<std::string> unseen_of(const FittedRequest& fitted, const Target& target) {
  const std::string& model = target.model.name;
  std::vector<std::string> unseen;
  if (has_gained(fitted, target, excerpt_mark))
    unseen.push_back(fmt::format("this message is too long for {}, which gets only an excerpt", model));
  for (const Part& part : target.prompt.parts()) {
    const auto* file = part.as<Attachment>();
    if (file == nullptr) continue;
    std::string what = unseen_of_file(*file, sent_prompt(fitted, target), target.model);
    if (!what.empty() && std::ranges::count(unseen, what) == 0) unseen.push_back(std::move(what));
  }
  if (!target.prompt.has<Image>()) return unseen;

  const std::vector<Part>& given = target.prompt.parts();
  const std::ptrdiff_t missing = count_images(given) - count_images(sent_prompt(fitted, target));
  if (missing <= 0) return unseen;
  if (!target.model.vision) {
    unseen.push_back(fmt::format("{} is not shown images, since it takes only text", model));
    return unseen;
  }
  const auto oversized = std::ranges::count_if(given, [&](const Part& one) { return is_oversized(one, target.rules); });
  if (oversized > 0) {
    unseen.push_back(fmt::format("{} is not shown an image of more than {} MiB; scale it down", model,
                                 static_cast<double>(target.rules.max_image_data) * 3 / 4 / (1U << 20U)));
  }
  if (missing > oversized) {
    unseen.push_back(fmt::format("{} is not shown an image of this message{}", model,
                                 has_gained(fitted, target, image_without_room) ? ", which does not fit" : ""));
  }
  return unseen;
}

bool has_shortened_prompt(const FittedRequest& fitted, const Target& target) {
  return has_gained(fitted, target, excerpt_mark) || has_gained(fitted, target, image_without_room) ||
         has_gained(fitted, target, file_without_room);
}

}  // namespace confab
