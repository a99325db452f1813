"""Other people's policies: an ONNX file, a server, or a Python class. None needs PyTorch."""
