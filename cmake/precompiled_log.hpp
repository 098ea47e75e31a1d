// Precompiled for the folders that may see the record format.

#include "log/transcript/checkpoint.hpp"
#include "log/transcript/record.hpp"
#include "log/transcript/turn_view.hpp"

#ifdef __clang__
namespace confab::precompiled {

inline void use_records() { instantiate_for<Record>(); }

}  // namespace confab::precompiled
#endif
