#pragma once

namespace confab {

class Archive {
 public:
  virtual ~Archive() = default;
};

}  // namespace confab
