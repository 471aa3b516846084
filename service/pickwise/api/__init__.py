"""The interfaces: gRPC and HTTP over one set of handlers, and the metrics."""
