"""What the tests share: real servers, made-up pools and a clock that they move by hand."""
