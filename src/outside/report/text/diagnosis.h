// What `doctor` found, in any format.
#pragma once

#include <string>

#include "outside/jobs/doctor/doctor.h"
#include "outside/report/text/base/output.h"

namespace opscope {

std::string render(const Diagnosis& diagnosis, const Output& output);

}  // namespace opscope
