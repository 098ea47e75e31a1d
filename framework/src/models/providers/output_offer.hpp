#pragma once

#include <confab/model.hpp>
#include <confab/text.hpp>
#include <cstddef>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "models/providers/hints.hpp"
#include "models/providers/known_services.hpp"

namespace confab {

/// What is known of how one model takes a request's `output` and `required_call`.
struct OutputHabits {
  /// `options` is the model's further fields of each request.
  OutputHabits(Protocol spoken, const KnownService& service, std::string name, const Json& options);

  Protocol protocol;
  OutputRule rule;
  /// As in `KnownService`.
  bool shows_output;
  bool takes_required_call;
  std::string model_name;
  /// How many forms of something that was asked for the service has refused, by a name for it.
  std::map<std::string, std::size_t> refused_forms;
};

/// One request's `output` and `required_call`, in the most binding form that the service has not refused, and in words
/// where that is not enough. Does no I/O.
class OutputOffer {
 public:
  OutputOffer(OutputHabits& habits, const Request& asked);

  /// `request` is the one that was asked for, with the tools that the service takes.
  void apply(Request& request, HintPlan& plan);

  // Each returns whether there is something else to try.

  /// Goes on to the next form of what `refusal` names by its field.
  bool yield_if_named(std::string_view refusal);
  /// For a refusal that nothing else explains. If `is_sure` that the request is at fault, it need name nothing.
  bool yield_anyway(std::string_view refusal, bool is_sure);

  /// For later requests, once this one has succeeded.
  void keep_lessons() const;

 private:
  struct Form {
    /// Null for any JSON object.
    Json schema;
    bool is_strict = false;
    /// The original says more.
    bool is_partial = false;
  };

  [[nodiscard]] std::vector<Form> forms_of(const OutputFormat& output) const;
  void offer_output(Request& request, Json& changes, std::vector<std::string>& remarks);
  void offer_required_call(Request& request, Json& changes, std::vector<std::string>& remarks);
  void write(const OutputFormat& output, const Form& form, Json& changes) const;
  bool loosen_output_if(bool is_blamed);
  [[nodiscard]] std::size_t refused(const std::string& lesson) const;

  OutputHabits& habits_;
  bool is_correction_;
  /// The most binding comes first.
  std::vector<Form> forms_;
  std::string output_lesson_;
  std::string call_lesson_;
  /// What this request has learned.
  std::map<std::string, std::size_t> refused_forms_;
  bool sends_output_ = false;
  bool sends_call_ = false;
};

}  // namespace confab
