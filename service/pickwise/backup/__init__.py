"""One file that holds everything a service knows, whichever store it came from."""
