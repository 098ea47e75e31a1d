#pragma once

#include <confab/message.hpp>

namespace confab {

/// For a model's view: encloses an operator's words in lines that name them, and begin with a reserved character. It
/// is taken out of anyone else's text, as a user's and a model's that was told to repeat it.
void tell_who_wrote(Message& message);

}  // namespace confab
