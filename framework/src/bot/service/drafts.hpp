#pragma once

#include "bot/service/door.hpp"

namespace confab {

/// False if a plugin may yet change a reply's text, such as a filter: a draft would show what it is there to take out.
bool may_show_drafts(const Door& bot);

}  // namespace confab
