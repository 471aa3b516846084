"""Writes a model as ONNX, by following the code that answers Predict."""
