"""One module for each provider API. `base` says what a module defines."""
