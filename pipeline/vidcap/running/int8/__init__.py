"""`precision: int8`: a backbone in 8-bit integers, run by ONNX Runtime."""
