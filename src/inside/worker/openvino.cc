// The worker for OpenVINO.

#include "inside/runtimes/openvino/runner/runner.h"

int main() { return opscope::serve(*opscope::openvino::make_runner()); }
