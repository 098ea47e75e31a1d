#pragma once

#include <confab/options.hpp>
#include <confab/turn.hpp>

namespace confab {

/// The `approve` key of a tool source.
inline Option approve_option() {
  return Option::choice("approve", "Whose consent each call needs: nobody's, the asker's, or an administrator's.",
                        {"none", "ask", "admin"})
      .defaults_to("none");
}

inline Approval approval_in(const Options& options) {
  const std::string level = options.text("approve");
  if (level == "none") return Approval::none;
  return level == "ask" ? Approval::ask : Approval::admin;
}

}  // namespace confab
