#pragma once

#include <libpq-fe.h>

namespace confab::stores::postgres {

/// libpq's functions. Linking it, with its Kerberos and LDAP libraries, would cost every bot 4 MiB and 3 ms at start.
class Libpq {
  static void* find(const char* name);

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define CONFAB_FROM_LIBPQ(name) decltype(&PQ##name) name = reinterpret_cast<decltype(&PQ##name)>(find("PQ" #name))
  CONFAB_FROM_LIBPQ(clear);
  CONFAB_FROM_LIBPQ(connectdbParams);
  CONFAB_FROM_LIBPQ(conninfoFree);
  CONFAB_FROM_LIBPQ(conninfoParse);
  CONFAB_FROM_LIBPQ(consumeInput);
  CONFAB_FROM_LIBPQ(errorMessage);
  CONFAB_FROM_LIBPQ(finish);
  CONFAB_FROM_LIBPQ(flush);
  CONFAB_FROM_LIBPQ(getResult);
  CONFAB_FROM_LIBPQ(getlength);
  CONFAB_FROM_LIBPQ(getvalue);
  CONFAB_FROM_LIBPQ(isBusy);
  CONFAB_FROM_LIBPQ(ntuples);
  CONFAB_FROM_LIBPQ(resultErrorField);
  CONFAB_FROM_LIBPQ(resultStatus);
  CONFAB_FROM_LIBPQ(sendPrepare);
  CONFAB_FROM_LIBPQ(sendQuery);
  CONFAB_FROM_LIBPQ(sendQueryPrepared);
  CONFAB_FROM_LIBPQ(setNoticeProcessor);
  CONFAB_FROM_LIBPQ(setnonblocking);
  CONFAB_FROM_LIBPQ(socket);
  CONFAB_FROM_LIBPQ(status);
#undef CONFAB_FROM_LIBPQ
};

/// Loads the library on first use. Throws `invalid_config` if it is not installed.
const Libpq& pq();

}  // namespace confab::stores::postgres
