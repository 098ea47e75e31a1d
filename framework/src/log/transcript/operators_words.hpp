#pragma once

#include <confab/message.hpp>

namespace confab {

/// For a model's view: encloses an operator's words in lines that name them. Where anyone else's text has the first of
/// those lines, as a user's may and a model's that was told to repeat it, it is marked as an imitation.
void tell_who_wrote(Message& message);

}  // namespace confab
