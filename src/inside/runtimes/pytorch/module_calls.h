// Built-in functions that record a span around each call of an nn.Module. They cost a fraction of what Python code
// would. python/opscope_modules.py makes them, and finds out where each module stands in its model.
#pragma once

#include "inside/probe/python.h"

namespace opscope::pytorch {

// What the probe keeps for a module at one place in a model. It is never freed.
struct ModuleMark;
ModuleMark* new_module_mark(uint32_t site, uint32_t model);

// For `run`, which knows the modules in advance. `parts` is a tuple of the function to call and a mark's address.
python::Object* bind_to_module(python::Object* parts);

// For `record`, which meets the modules as they are called. `parts` is a tuple of Module._call_impl and the script's
// function find_mark. The result takes a module and the arguments of its call.
python::Object* bind_to_any_module(python::Object* parts);

// Call this when a module dies, because another may get its address.
void forget_callees();

}  // namespace opscope::pytorch
