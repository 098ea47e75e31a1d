#pragma once

#include <confab/plugin.hpp>
#include <optional>
#include <string>
#include <vector>

namespace confab::routing {

/// Asks a small model which label fits a message.
class Classifier {
 public:
  static Option option();
  explicit Classifier(const Options& options);

  [[nodiscard]] const std::vector<std::string>& labels() const { return labels_; }
  /// Nothing, with a warning in the log, if the model fails, is late or names no one label.
  Task<std::optional<std::string>> verdict_on(TurnContext& turn) const;

 private:
  struct Answer {
    std::optional<std::string> label;
    std::string fault;
  };

  Task<Answer> ask(TurnContext& turn) const;
  [[nodiscard]] std::optional<std::string> label_in(const std::string& reply) const;

  std::string model_;
  std::vector<std::string> labels_;
  std::string instructions_;
  Duration timeout_;
};

}  // namespace confab::routing
