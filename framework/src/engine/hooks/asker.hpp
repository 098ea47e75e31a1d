#pragma once

#include <confab/hooks.hpp>
#include <string>

#include "base/account.hpp"
#include "base/span.hpp"
#include "log/conversations/origin.hpp"

namespace confab {

/// A context, as the work that it starts on the side sees it.
class Asker {
 public:
  virtual ~Asker() = default;

  [[nodiscard]] virtual const Context& context() const = 0;
  [[nodiscard]] virtual Origin origin() const = 0;
  /// Whether more than one end user has written in the conversation.
  [[nodiscard]] virtual bool has_several_end_users() const = 0;
  /// Counts a call that a service may have billed, under the plugin's name.
  virtual void bill(Call call) const = 0;
  /// Withdraws a call's advance by this write, once all that has been billed so far is stored.
  virtual void withdraw(StateWrite write) const = 0;
  /// For the turn's explanation, if there is a turn.
  virtual void remark(const std::string& what) const = 0;

  /// Of the code that was given the context; before that runs, of its turn.
  Span span;
};

}  // namespace confab
