// The loops of one call of a library op, from the ranks of its inputs and its attributes.
#pragma once

#include <optional>
#include <string>

#include "operator.h"

namespace fusewell::host {

// Inputs broadcast as in NumPy; where something is reduced, only up to the shape of the first.
// Fails with a sentence in `error`.
std::optional<Form> LibraryForm(const Operator& op, const Call& call, std::string* error);

}  // namespace fusewell::host
