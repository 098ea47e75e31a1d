#pragma once

#include <confab/async.hpp>
#include <optional>

#include "serve/node.hpp"

namespace confab::serve {

/// Whether the stores answer. Anyone may ask, so they are read at most once a second.
class Health {
 public:
  explicit Health(Node& node) : node_(node), probes_(node.environment()) {}

  /// False if a store fails a read, or takes too long over it.
  Task<bool> stores_answer();
  /// Await it before the stores close.
  Task<> close();

 private:
  Task<> probe();
  void conclude(const std::optional<Error>& failure);

  Node& node_;
  TaskGroup probes_;
  Signal has_verdict_;
  Time concluded_;
  bool is_well_ = true;
};

}  // namespace confab::serve
