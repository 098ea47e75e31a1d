#include "postgres/libpq.hpp"

#include <dlfcn.h>

#include <confab/error.hpp>

namespace confab::stores::postgres {

void* Libpq::find(const char* name) {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function != nullptr) return function;
  throw Error(Errc::invalid_config, "the postgres store cannot load libpq.so.5; install it, on Debian as libpq5");
}

const Libpq& pq() {
  static const Libpq functions;
  return functions;
}

}  // namespace confab::stores::postgres
