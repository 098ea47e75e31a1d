#pragma once

#include <confab/model.hpp>
#include <cstddef>
#include <string_view>

/// How a model is told in words what its reply must be.
namespace confab {

/// Ends the system prompt with the request's `output`, which it must have.
void tell_output(Request& request);
/// Adds a last message for the request's `required_call`, which it must have. It leaves the system prompt as the
/// turn's next request has it.
void tell_required_call(Request& request);

/// For the request that follows a reply which did not fit. It quotes up to `quoted_bytes` of that.
Note correction_of(std::string_view reply, std::size_t quoted_bytes, std::string_view fault, const Request& request);
/// Whether its last message has such a note.
bool is_correction(const Request& request);

/// Whether it is one of the above, which only one request has.
bool is_passing_word(const Message& message);

}  // namespace confab
