#include "turn/archive.hpp"

namespace confab {

std::unique_ptr<Archive> make_archive(BotCore&, const Scope&, const User&) { return std::make_unique<Archive>(); }

}  // namespace confab
