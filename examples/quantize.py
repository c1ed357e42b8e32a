"""Quantizes an ONNX model, and leaves some layers in float: quantize.py MODEL.onnx OUT.onnx [LAYER...]."""

import sys

from onnxruntime.quantization import quantize_dynamic

quantize_dynamic(sys.argv[1], sys.argv[2], nodes_to_exclude=sys.argv[3:], per_channel=True, reduce_range=True)
