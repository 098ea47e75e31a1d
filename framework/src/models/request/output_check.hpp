#pragma once

#include <confab/error.hpp>
#include <confab/model.hpp>
#include <optional>
#include <string>

/// Holds a reply to its request's `output` and `required_call`, whatever the provider did with them.
namespace confab {

/// For one reply, the first try included.
constexpr int most_output_tries = 3;

struct Misfit {
  /// For records, errors and logs, so it holds none of the reply's words.
  std::string fault;
  /// The same for the model.
  std::string fault_in_full = fault;
  /// Asking again would not help.
  bool is_final = false;
};

/// Makes it fit to be stored and sent. Throws `invalid_input` unless replies can be checked against it.
void check_output_format(OutputFormat& format);
/// Throws `invalid_input` unless `model` could meet the request's `required_call`, if it has one.
void check_required_call(const Request& request, const Model& model);

/// Nothing if the reply fits, or has been made to: JSON is taken out of the words around it, text beside calls becomes
/// commentary, and calls beside the one that is required are dropped. Of `asked`, the messages do not matter.
std::optional<Misfit> hold_to(const Request& asked, Reply& reply);

/// The `invalid_output` with which to give up.
Error no_fitting_reply(const Misfit& last, int tries);

}  // namespace confab
