#pragma once

#include "bot/service/oversight.hpp"
#include "serve/routes.hpp"

/// How routes under /confab/ come to act on what is not their caller's.
namespace confab::web {

/// Makes the routes that have been added under /confab/bots/{bot}/ take `?user=ID`, and record its use. Those under
/// /confab/bots/{bot}/desk/ are left as they are.
void let_operators_in(serve::Routes& routes);

/// For a route under /desk/: throws a 404 unless the caller is an operator, records `act`, and gives a door whose
/// `own()` is the scope of `act.user`, or the whole bot's. Call it before reading anything else of the call,
/// and again with the act's `people` before showing their words.
Task<Door> open_desk(serve::Call& call, OperatorAct act);

}  // namespace confab::web
